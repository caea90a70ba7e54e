import type {
  CoreV1Event,
  V1CSIDriver,
  V1CSINode,
  V1Node,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1Pod,
  V1VolumeAttachment,
} from '@kubernetes/client-node';
import type { Scope } from '../checks/scope.ts';
import { isOurOwn } from '../diagnosis/audit-entry.ts';
import { relatedTo, stepsTaken, type AccessGap, type StorageState } from '../diagnosis/storage-state.ts';
import { findAccessGaps } from './access-gaps.ts';
import { Informer } from './client/informer.ts';
import { DRIVER_NAMESPACE, type KubernetesSite } from './site.ts';

/** The cluster's storage objects as they are now. */
export type StorageView = () => Promise<StorageState>;

async function startWatching({ api, audit, namespace }: KubernetesSite): Promise<StorageView> {
  const core = { apiVersion: 'v1' };
  const ours = { ...core, namespace };
  const storage = { apiVersion: 'storage.k8s.io/v1' };
  // Beta from 1.14; CSIDriver was the later to leave that, in 1.18.
  const young = (await api.objects.serves(storage.apiVersion, 'CSIDriver'))
    ? storage
    : { apiVersion: 'storage.k8s.io/v1beta1' };
  const [pods, driverPods, claims, events, volumes, nodes, attachments, csiNodes, csiDrivers] = await Promise.all([
    Informer.start<V1Pod>(api.transport, { ...ours, kind: 'Pod', plural: 'pods' }),
    Informer.start<V1Pod>(api.transport, { ...core, namespace: DRIVER_NAMESPACE, kind: 'Pod', plural: 'pods' }),
    Informer.start<V1PersistentVolumeClaim>(api.transport, {
      ...ours,
      kind: 'PersistentVolumeClaim',
      plural: 'persistentvolumeclaims',
    }),
    Informer.start<CoreV1Event>(api.transport, { ...ours, kind: 'Event', plural: 'events' }),
    Informer.start<V1PersistentVolume>(api.transport, {
      ...core,
      kind: 'PersistentVolume',
      plural: 'persistentvolumes',
    }),
    Informer.start<V1Node>(api.transport, { ...core, kind: 'Node', plural: 'nodes' }),
    Informer.start<V1VolumeAttachment>(api.transport, {
      ...storage,
      kind: 'VolumeAttachment',
      plural: 'volumeattachments',
    }),
    Informer.start<V1CSINode>(api.transport, { ...young, kind: 'CSINode', plural: 'csinodes' }),
    Informer.start<V1CSIDriver>(api.transport, { ...young, kind: 'CSIDriver', plural: 'csidrivers' }),
  ]);
  let gaps: AccessGap[] = [];
  let lookedAt = -Infinity;
  function lookForGaps(): void {
    const waiting = [...pods.list(), ...claims.list()].some(({ status }) => status?.phase === 'Pending');
    if (!waiting || performance.now() - lookedAt < 20_000) return;
    lookedAt = performance.now();
    // It only adds to a diagnosis, so a user who may not read these gets one without.
    findAccessGaps(api).then(
      (found) => (gaps = found),
      () => {},
    );
  }
  let moved = { steps: 0, at: -Infinity };
  function movedAt(): number {
    const steps = stepsTaken(events.list());
    moved = { steps, at: steps > moved.steps ? Date.now() : moved.at };
    return moved.at;
  }
  const look: StorageView = async () => ({
    gaps,
    movedAt: movedAt(),
    audit: (await audit?.contested()) ?? [],
    now: Date.now(),
    pods: pods.list(),
    driverPods: driverPods.list(),
    claims: claims.list(),
    events: events.list(),
    volumes: volumes.list(),
    nodes: nodes.list(),
    attachments: attachments.list(),
    csiNodes: csiNodes.list(),
    csiDrivers: csiDrivers.list(),
  });
  return async () => {
    if (!audit) lookForGaps();
    return look();
  };
}

/** The watches start at the first look, so that an area without volumes pays nothing. */
export function storageView(site: KubernetesSite): StorageView {
  let started: Promise<StorageView> | undefined;
  let latest: { at: number; state: Promise<StorageState> } | undefined;
  return async () => {
    const look = await (started ??= startWatching(site));
    // Dozens of waits look ten times a second each.
    if (!latest || performance.now() - latest.at > 50) latest = { at: performance.now(), state: look() };
    return latest.state;
  };
}

/** Keeps the scope's objects, their events and the requests about them, and what the nodes logged. */
export function keepStorageEvidence(site: KubernetesSite, view: StorageView, scope: Scope): void {
  const related = async (): Promise<ReturnType<typeof relatedTo>> =>
    relatedTo({ ...(await view()), audit: (await site.audit?.entries()) ?? [] }, scope.name);
  scope.keep('objects.json', async () => (await related()).objects);
  scope.keep('events.json', async () => (await related()).events);
  scope.keep('audit.json', async () => (await related()).audit.filter((entry) => !isOurOwn(entry)));
  if (site.connection.borrowed) return;
  for (const { name } of site.connection.nodes) scope.keep(`kubelet-${name}.log`, () => site.machines.agentLog(name));
}
