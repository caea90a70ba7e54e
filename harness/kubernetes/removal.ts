import { setTimeout as sleep } from 'node:timers/promises';
import type { KubernetesObject, V1Node, V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import { isAbandoned } from '../checks/run-owner.ts';
import { messageOf, RUN_LABEL, type Api } from './api.ts';

/** On a run's namespace: the host and the process that made it. */
export const OWNER_ANNOTATION = 'seatrial.test/owner';
const LIMIT_MS = 120_000;

/** Every kind that a run makes outside its own namespaces. */
const KINDS: Record<string, string[]> = {
  v1: ['Namespace', 'PersistentVolume', 'Node', 'Service', 'ServiceAccount', 'Secret', 'ConfigMap', 'Pod'],
  'apps/v1': ['Deployment', 'DaemonSet'],
  'coordination.k8s.io/v1': ['Lease'],
  'storage.k8s.io/v1': ['StorageClass', 'CSIDriver', 'VolumeAttachment'],
  'rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'certificates.k8s.io/v1': ['CertificateSigningRequest'],
  'admissionregistration.k8s.io/v1': [
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
};

/** The runs that were killed before they could clean up. Another that is still going on is left alone. */
export async function abandonedRuns(api: Api): Promise<string[]> {
  const namespaces = await api.listIfServed({ apiVersion: 'v1', kind: 'Namespace', labels: RUN_LABEL });
  return namespaces.flatMap(({ metadata: { name, labels, annotations, creationTimestamp } = {} }) => {
    const abandoned = isAbandoned(annotations?.[OWNER_ANNOTATION] ?? '', new Date(creationTimestamp ?? Date.now()));
    return name && labels?.[RUN_LABEL] === name && abandoned ? name : [];
  });
}

function describe({ kind, metadata: { namespace, name, finalizers = [] } = {} }: KubernetesObject): string {
  const held = finalizers.length > 0 ? `, held by ${finalizers.join(', ')}` : '';
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}${held}`;
}

/** Asks for the deletion of what `find` gives until nothing is left. No finalizer is ever taken off. */
async function removeAll(api: Api, find: () => Promise<KubernetesObject[]>, limitMs: number): Promise<string[]> {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const left = await find();
    const troubles = await Promise.all(
      left.map((object) =>
        (object.metadata?.deletionTimestamp ? Promise.resolve() : api.remove(object)).then(
          () => describe(object),
          (error: unknown) => `${describe(object)}: ${messageOf(error)}`,
        ),
      ),
    );
    if (left.length === 0 || Date.now() > deadline) return troubles;
    await sleep(1000);
  }
}

/** Pods and claims go first, while the drivers that must let go of their volumes still run. */
async function removeStorage(api: Api, run: string): Promise<string[]> {
  const inNamespace = (kind: string): Promise<KubernetesObject[]> =>
    api.listIfServed({ apiVersion: 'v1', kind, namespace: run });
  const deadline = Date.now() + LIMIT_MS;
  const stuck = await removeAll(
    api,
    async () => [...(await inNamespace('Pod')), ...(await inNamespace('PersistentVolumeClaim'))],
    LIMIT_MS,
  );
  for (;;) {
    const volumes = (await api.listIfServed<V1PersistentVolume>({ apiVersion: 'v1', kind: 'PersistentVolume' })).filter(
      ({ metadata, spec }) => spec?.claimRef?.namespace === run && !metadata?.labels?.[RUN_LABEL],
    );
    const provisioned = volumes.filter(({ metadata }) => metadata?.annotations?.['pv.kubernetes.io/provisioned-by']);
    // Deleting the object would leave the storage behind it. Its provisioner removes both.
    for (const { metadata, spec } of provisioned) {
      if (spec?.persistentVolumeReclaimPolicy === 'Delete') continue;
      const change = { metadata: { name: metadata?.name }, spec: { persistentVolumeReclaimPolicy: 'Delete' } };
      await api.merge({ apiVersion: 'v1', kind: 'PersistentVolume', ...change });
    }
    if (provisioned.length === 0 || Date.now() > deadline) return [...stuck, ...volumes.map(describe)];
    await sleep(1000);
  }
}

/** The controller made these for volumes of ours, which are gone. */
async function orphanedAttachments(api: Api): Promise<KubernetesObject[]> {
  const attachments = await api.listIfServed<V1VolumeAttachment>({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'VolumeAttachment',
  });
  const volumes = await api.listIfServed({ apiVersion: 'v1', kind: 'PersistentVolume' });
  return attachments.filter(
    ({ spec }) =>
      spec.attacher.endsWith('.seatrial.test') &&
      !volumes.some(({ metadata }) => metadata?.name === spec.source.persistentVolumeName),
  );
}

/** A check that was interrupted leaves its taint, whose value is the run's name. */
async function removeTaints(api: Api, run: string): Promise<void> {
  const header = { apiVersion: 'v1', kind: 'Node' };
  for (const { metadata: { name } = {}, spec: { taints: all = [] } = {} } of await api.listIfServed<V1Node>(header)) {
    const taints = all.filter(({ value }) => value !== run);
    if (taints.length < all.length) await api.merge({ ...header, metadata: { name }, spec: { taints } });
  }
}

/** Removes all that carries the run's label, and what the cluster made for it. Returns what is left. */
export async function removeRun(api: Api, run: string, afterStorage?: () => Promise<string[]>): Promise<string[]> {
  const labels = `${RUN_LABEL}=${run}`;
  await removeTaints(api, run);
  // A cloud controller of ours has to outlive its Services, since they carry its finalizer.
  await removeAll(api, () => api.listIfServed({ apiVersion: 'v1', kind: 'Service', labels }), 30_000);
  const storage = await removeStorage(api, run);
  // While a volume is left, so is whatever its driver knows of it.
  const files = storage.length === 0 ? ((await afterStorage?.()) ?? []) : [];
  const labelled = async (): Promise<KubernetesObject[]> => {
    const lists = Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
      kinds.map((kind) => api.listIfServed({ apiVersion, kind, labels })),
    );
    return (await Promise.all([...lists, orphanedAttachments(api)])).flat();
  };
  const rest = await removeAll(api, labelled, storage.length > 0 ? 10_000 : LIMIT_MS);
  return [...new Set([...storage, ...files, ...rest])];
}
