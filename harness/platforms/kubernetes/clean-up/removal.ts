import type { KubernetesObject, V1Node, V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import type { Leftover } from '../../../sdk/cluster-context.ts';
import { limitMs, limitText, type TimeoutName } from '../../../process/timeouts.ts';
import { notYet, waitFor, type NotYet } from '../../../process/waiting.ts';
import { messageOf, statusOf, type Api } from '../api.ts';
import { PROVISIONED_BY } from '../diagnosis/storage-classes.ts';
import { titleOf, type Selector } from '../objects.ts';
import { DRAINED } from '../drain.ts';
import { changeTaints } from '../taints.ts';
import { RUN_LABEL } from '../pod-defaults.ts';
import { SNAPSHOT_API } from '../storage/snapshot-api.ts';
import { CONTENT, removeSnapshot, stopRetaining } from '../storage/snapshots.ts';

const RUN_NAME = /^seatrial-st[0-9a-f]{8}$/;
const VOLUMES = { apiVersion: 'v1', kind: 'PersistentVolume' };
const NODES = { apiVersion: 'v1', kind: 'Node' };

type Content = KubernetesObject & { spec?: { volumeSnapshotRef?: { namespace?: string } } };

/** Every kind that a run makes outside its own namespaces. */
const KINDS = Object.entries({
  v1: ['Namespace', 'PersistentVolume', 'Node', 'Service', 'ServiceAccount', 'Secret', 'ConfigMap', 'Pod'],
  'apps/v1': ['Deployment', 'DaemonSet'],
  'coordination.k8s.io/v1': ['Lease'],
  'storage.k8s.io/v1': ['StorageClass', 'CSIDriver', 'VolumeAttachment'],
  'rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  [SNAPSHOT_API]: ['VolumeSnapshotClass'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'certificates.k8s.io/v1': ['CertificateSigningRequest'],
  'admissionregistration.k8s.io/v1': [
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
}).flatMap(([apiVersion, kinds]) => kinds.map((kind) => ({ apiVersion, kind })));

/** The runs of which anything is in the cluster, whether or not their namespaces still are. */
export async function runsIn(api: Api): Promise<string[]> {
  // What cannot be listed could not be removed either.
  const list = <T extends KubernetesObject>(of: Selector): Promise<T[]> => api.listIfServed<T>(of).catch(() => []);
  const [volumes, contents, nodes, ...labelled] = await Promise.all([
    list<V1PersistentVolume>(VOLUMES),
    list<Content>(CONTENT),
    list<V1Node>(NODES),
    ...KINDS.map((kind) => list({ ...kind, labels: RUN_LABEL })),
  ]);
  const names = [
    ...labelled.flat().map(({ metadata }) => metadata?.labels?.[RUN_LABEL]),
    ...volumes.map(({ spec }) => spec?.claimRef?.namespace),
    ...contents.map(({ spec }) => spec?.volumeSnapshotRef?.namespace),
    ...nodes.flatMap(({ spec }) => spec?.taints ?? []).map(({ value }) => value),
  ];
  return [...new Set(names.flatMap((name = '') => (RUN_NAME.test(name) ? name : [])))];
}

/** One kind of thing to remove. */
interface Task {
  /** For when it cannot be found: "The pods of RUN". */
  title: string;
  find: () => Promise<KubernetesObject[]>;
  /** Default: delete it. */
  remove?: (object: KubernetesObject) => Promise<unknown>;
}

/** A leftover, and whether asking again could change that. */
type Pending = Leftover & { final: boolean };

function failed(object: string, error: unknown): Pending {
  return { object, reason: messageOf(error), final: [400, 403, 405, 422].includes(statusOf(error) ?? 0) };
}

function stillThere(object: KubernetesObject, limit: TimeoutName): Pending {
  const { finalizers = [] } = object.metadata ?? {};
  const held = finalizers.length > 0 ? `, held by the finalizers ${finalizers.join(', ')}` : '';
  return { object: titleOf(object), reason: `It was still there after ${limitText(limit)}${held}.`, final: false };
}

async function attempt(api: Api, { title, find, remove }: Task, limit: TimeoutName): Promise<Pending[]> {
  const ask = async (object: KubernetesObject): Promise<Pending> => {
    try {
      if (!object.metadata?.deletionTimestamp) await (remove ? remove(object) : api.remove(object));
      return stillThere(object, limit);
    } catch (error) {
      return failed(titleOf(object), error);
    }
  };
  return find().then(
    (found) => Promise.all(found.map(ask)),
    (error: unknown) => [failed(title, error)],
  );
}

/**
 * Asks again until nothing is left but what is refused for good or `known` to stay. A request that fails stops no other.
 * No finalizer is ever taken off.
 */
function removeAll(api: Api, tasks: Task[], limit: TimeoutName, known: Leftover[] = []): Promise<Leftover[]> {
  const look = async (waitedMs: number): Promise<Leftover[] | NotYet> => {
    const left = (await Promise.all(tasks.map((task) => attempt(api, task, limit)))).flat();
    const hasSettled = left.every(({ object, final }) => final || known.some((one) => one.object === object));
    if (hasSettled || waitedMs >= limitMs(limit)) return left.map(({ object, reason }) => ({ object, reason }));
    return notYet(`${left.length} objects`);
  };
  return waitFor("the removal of a run's objects", look, { limit, intervalMs: 500 });
}

async function volumesClaimedBy(api: Api, run: string): Promise<V1PersistentVolume[]> {
  return (await api.listIfServed<V1PersistentVolume>(VOLUMES)).filter(({ spec }) => spec?.claimRef?.namespace === run);
}

const provisionerOf = ({ metadata }: V1PersistentVolume): string | undefined => metadata?.annotations?.[PROVISIONED_BY];

/** Kubernetes binds a claim to any free volume of its class. One that somebody made by hand is theirs to clear. */
function handMade(volumes: V1PersistentVolume[]): Leftover[] {
  const reason = "It was not made by seatrial, and a claim of the run was bound to it. It may hold the run's files.";
  return volumes
    .filter((volume) => !provisionerOf(volume) && volume.metadata?.labels?.[RUN_LABEL] === undefined)
    .map((volume) => ({ object: titleOf(volume), reason }));
}

/** Deleting the object would leave the storage behind it. Its provisioner removes both. */
function provisionedVolumes(api: Api, run: string): Task {
  return {
    title: `The volumes of ${run}`,
    find: async () => (await volumesClaimedBy(api, run)).filter(provisionerOf),
    async remove({ metadata, spec }: V1PersistentVolume) {
      if (spec?.persistentVolumeReclaimPolicy === 'Delete') return;
      const change = { metadata: { name: metadata?.name }, spec: { persistentVolumeReclaimPolicy: 'Delete' } };
      await api.merge({ ...VOLUMES, ...change });
    },
  };
}

/** A content outlives its VolumeSnapshot if that was deleted before it named the content, or by somebody else. */
function snapshotContents(api: Api, run: string): Task {
  return {
    title: `The snapshots of ${run}`,
    find: async () =>
      (await api.listIfServed<Content>(CONTENT)).filter(({ spec }) => spec?.volumeSnapshotRef?.namespace === run),
    async remove(content) {
      await stopRetaining(api, content.metadata?.name);
      await api.remove(content);
    },
  };
}

/** The controller made these for volumes of ours, which are gone. One that a run made itself has that run's label. */
function orphanedAttachments(api: Api): Task {
  return {
    title: "The VolumeAttachments of seatrial's drivers",
    async find() {
      const kind = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };
      const attachments = await api.listIfServed<V1VolumeAttachment>({ ...kind, labels: `!${RUN_LABEL}` });
      const volumes = await api.listIfServed(VOLUMES);
      return attachments.filter(
        ({ spec }) =>
          spec.attacher.endsWith('.seatrial.test') &&
          !volumes.some(({ metadata }) => metadata?.name === spec.source.persistentVolumeName),
      );
    },
  };
}

/** A check that was interrupted leaves its taint, whose value is the run's name, and after a drain its cordon. */
function taints(api: Api, run: string): Task {
  return {
    title: `The taints of ${run}`,
    find: async () =>
      (await api.listIfServed<V1Node>(NODES))
        .filter(({ spec }) => spec?.taints?.some(({ value }) => value === run))
        .map((node) => ({ ...node, kind: "seatrial's taint of the Node" })),
    remove({ metadata, spec }: V1Node) {
      const isCordoned = spec?.taints?.some(({ key, value }) => key === DRAINED && value === run);
      const uncordon = isCordoned ? { unschedulable: false } : {};
      return changeTaints(api, metadata?.name ?? '', (all) => all.filter(({ value }) => value !== run), uncordon);
    },
  };
}

interface RemovalOptions {
  /** Runs once no volume is left. */
  afterStorage?: () => Promise<Leftover[]>;
  /** Gives the user's storage its own, longer limit. Not for an earlier run, whose stuck volume would hold up every start. */
  waitsForStorage?: boolean;
}

/** Removes all that carries the run's label, and what the cluster made for it. Returns what is left. */
export async function removeRun(
  api: Api,
  run: string,
  { afterStorage, waitsForStorage }: RemovalOptions = {},
): Promise<Leftover[]> {
  const objects = (apiVersion: string, kind: string, where: { namespace: string } | { labels: string }): Task => ({
    title: `The ${kind} objects of ${run}`,
    find: () => api.listIfServed({ apiVersion, kind, ...where }),
  });
  const labelled = { labels: `${RUN_LABEL}=${run}` };
  // If they cannot be listed, the first step says so.
  const volumes = await volumesClaimedBy(api, run).catch(() => []);
  const hasUsersStorage = volumes.some((volume) => provisionerOf(volume)?.endsWith('.seatrial.test') === false);
  // Services, pods and claims go first, while the cloud controller and the drivers that must release them still run.
  const first = await removeAll(
    api,
    [
      taints(api, run),
      objects('v1', 'Service', labelled),
      objects('v1', 'Pod', { namespace: run }),
      { ...objects(SNAPSHOT_API, 'VolumeSnapshot', { namespace: run }), remove: (one) => removeSnapshot(api, one) },
      snapshotContents(api, run),
      objects('v1', 'PersistentVolumeClaim', { namespace: run }),
      provisionedVolumes(api, run),
    ],
    waitsForStorage && hasUsersStorage ? 'volume' : 'cleanUp',
  );
  // While a volume is left, so is whatever its driver knows of it.
  const files = first.length === 0 ? ((await afterStorage?.()) ?? []) : [];
  // What has stayed holds its namespace, and would cost the whole time limit again.
  const held = first.map(({ object }) => ({ object: `Namespace ${/ (\S+)\//.exec(object)?.[1]}`, reason: '' }));
  const everything = KINDS.map(({ apiVersion, kind }) => objects(apiVersion, kind, labelled));
  const rest = await removeAll(api, [...everything, orphanedAttachments(api)], 'cleanUp', [...first, ...held]);
  const all = [...rest, ...first, ...files, ...handMade(volumes)];
  return [...new Map(all.map((leftover) => [leftover.object, leftover])).values()];
}
