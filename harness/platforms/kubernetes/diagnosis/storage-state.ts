import type * as k8s from '@kubernetes/client-node';
import type { AuditEntry } from '../access/audit-entry.ts';
import type { Rbac } from '../access/near-miss.ts';
import { podsOfDriver, type DriverPod } from './driver-pods.ts';
import type { Refusal } from '../access/refusals.ts';

/** The components that provision and attach volumes. */
export interface Controllers {
  pods: DriverPod[];
  /** What the StorageClasses name. A driver need not have a CSIDriver, or be registered on any node. */
  provisioners?: string[];
  /** Absent where the user may not read it. */
  rbac?: Rbac | undefined;
  /** The warnings about PersistentVolumes, which are in no namespace of ours. */
  volumeWarnings?: k8s.CoreV1Event[];
  /** Looked for where there is no audit log. */
  controllerManagerDenials: Refusal[];
}

/** What a Kubernetes cluster shows of its volumes at one moment. */
export interface StorageState {
  now: number;
  /** When a volume or a pod of any check last took a step, by our clock. */
  movedAt?: number;
  pods: readonly k8s.V1Pod[];
  driverPods: readonly k8s.V1Pod[];
  claims: readonly k8s.V1PersistentVolumeClaim[];
  events: readonly k8s.CoreV1Event[];
  volumes: readonly k8s.V1PersistentVolume[];
  nodes: readonly k8s.V1Node[];
  attachments: readonly k8s.V1VolumeAttachment[];
  csiNodes: readonly k8s.V1CSINode[];
  csiDrivers: readonly k8s.V1CSIDriver[];
  /** At least the requests that were refused, and later ones of the same kind. */
  audit: readonly AuditEntry[];
  /** Looked for once something is late. */
  controllers?: Controllers | undefined;
  /** Whether seatrial started the cluster. Lateness alone is a verdict only on what seatrial deployed. */
  isExclusive: boolean;
  ourDrivers: string[];
  kubeletDirectory?: string;
}

export function named<T extends k8s.KubernetesObject>(objects: readonly T[], name: string | undefined): T | undefined {
  return name === undefined ? undefined : objects.find(({ metadata }) => metadata?.name === name);
}

export function driverNames({ csiDrivers, csiNodes, controllers }: StorageState): string[] {
  const registered = csiNodes.flatMap(({ spec }) => spec.drivers ?? []).map(({ name }) => name);
  const declared = csiDrivers.flatMap(({ metadata }) => metadata?.name ?? []);
  return [...new Set([...declared, ...registered, ...(controllers?.provisioners ?? [])])];
}

/** Every wait asks each second about every volume that it has, and the answer searches all of the pods' text. */
const knownDriverPods = new WeakMap<Controllers, Map<string, DriverPod[]>>();

export function driverPodsOf(state: StorageState, driver: string | undefined): DriverPod[] {
  const { controllers } = state;
  if (driver === undefined || !controllers) return [];
  const drivers = driverNames(state);
  const key = [driver, ...drivers].join(' ');
  const known = knownDriverPods.get(controllers) ?? new Map<string, DriverPod[]>();
  const pods = known.get(key) ?? podsOfDriver(controllers.pods, driver, drivers);
  knownDriverPods.set(controllers, known.set(key, pods));
  return pods;
}

export function provisionerOf(claim: k8s.V1PersistentVolumeClaim | undefined): string | undefined {
  const annotations = claim?.metadata?.annotations ?? {};
  return (
    annotations['volume.kubernetes.io/storage-provisioner'] ??
    annotations['volume.beta.kubernetes.io/storage-provisioner']
  );
}

const STEPS = new Set(['ProvisioningSucceeded', 'SuccessfulAttachVolume', 'Started']);

/** It grows for as long as the cluster gets work done. */
export function stepsTaken(events: readonly k8s.CoreV1Event[]): number {
  return events.filter(({ reason = '' }) => STEPS.has(reason)).length;
}

/** How long ago it was, and no longer than we have waited: the cluster's clock need not be ours. */
export function ageMs({ now }: StorageState, time: Date | string | undefined, waitedMs: number): number {
  return time === undefined ? 0 : Math.min(waitedMs, now - new Date(time).getTime());
}

export function volumeOfClaim(state: StorageState, name: string): k8s.V1PersistentVolume | undefined {
  const claim = named(state.claims, name);
  return claim?.status?.phase === 'Bound' ? named(state.volumes, claim.spec?.volumeName) : undefined;
}

export function attachmentsOf({ attachments }: StorageState, volume: k8s.V1PersistentVolume): k8s.V1VolumeAttachment[] {
  return attachments.filter(({ spec }) => spec.source.persistentVolumeName === volume.metadata?.name);
}

/** The volume's name in a node's status. */
export function nameOnNodes({ spec }: k8s.V1PersistentVolume): string {
  return `kubernetes.io/csi/${spec?.csi?.driver}^${spec?.csi?.volumeHandle}`;
}

/** Whatever still ties the volume to a node, in words. */
export function usesOnNodes(state: StorageState, volume: k8s.V1PersistentVolume): string[] {
  const entry = nameOnNodes(volume);
  return [
    ...attachmentsOf(state, volume).map(({ spec }) => `a VolumeAttachment to ${spec.nodeName}`),
    ...state.nodes.flatMap(({ metadata, status }) => [
      ...(status?.volumesInUse?.includes(entry) ? [`volumesInUse of ${metadata?.name}`] : []),
      ...(status?.volumesAttached?.some(({ name }) => name === entry) ? [`volumesAttached of ${metadata?.name}`] : []),
    ]),
  ];
}

/** That of a probe's only container. None while the kubelet is yet to start it again. */
export function containerStateOf({ spec, status }: k8s.V1Pod): k8s.V1ContainerState | undefined {
  const state = status?.containerStatuses?.[0]?.state;
  const isRestarted = spec?.restartPolicy === 'OnFailure' && status?.phase !== 'Failed';
  return isRestarted && state?.terminated?.exitCode ? undefined : state;
}

export function describePod({ metadata, status }: k8s.V1Pod): string {
  const unscheduled = status?.conditions?.find((one) => one.type === 'PodScheduled' && one.status === 'False');
  const containers = (status?.containerStatuses ?? []).flatMap(({ state, lastState }) => {
    const { reason, message } = state?.waiting ?? state?.terminated ?? {};
    return [reason, reason === 'Completed' ? undefined : message, lastState?.terminated?.message];
  });
  const details = [status?.message, unscheduled?.message, ...containers].filter(Boolean).join(': ');
  return `${metadata?.name} is ${status?.phase ?? 'Pending'}${details ? ` (${details})` : ''}`;
}

/** The objects whose names begin with the prefix, what is bound or attached to them, and what was said of them. */
export function relatedTo(
  state: StorageState,
  prefix: string,
): { objects: k8s.KubernetesObject[]; events: k8s.CoreV1Event[]; audit: AuditEntry[] } {
  const ours = (name: string | undefined): boolean => name?.startsWith(prefix) ?? false;
  const volumes = state.volumes.filter(({ metadata, spec }) => ours(metadata?.name) || ours(spec?.claimRef?.name));
  const objects = [
    ...[...state.pods, ...state.claims].filter(({ metadata }) => ours(metadata?.name)),
    ...volumes,
    ...volumes.flatMap((volume) => attachmentsOf(state, volume)),
  ];
  const names = new Set(objects.map(({ metadata }) => metadata?.name));
  const concernsStorage = ({ objectRef }: AuditEntry): boolean =>
    objectRef?.apiGroup === 'storage.k8s.io' || (objectRef?.resource?.startsWith('persistentvolume') ?? false);
  return {
    objects: [...objects, ...state.nodes, ...state.csiNodes, ...state.csiDrivers],
    events: state.events.filter(({ involvedObject }) => ours(involvedObject.name) || names.has(involvedObject.name)),
    audit: state.audit.filter((entry) => {
      const name = entry.objectRef?.name;
      if (name === undefined) return entry.responseStatus?.code === 403 && concernsStorage(entry);
      return ours(name) || names.has(name);
    }),
  };
}
