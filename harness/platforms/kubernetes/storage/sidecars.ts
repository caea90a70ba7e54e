import type {
  CoreV1Event,
  V1Deployment,
  V1ObjectMeta,
  V1Pod,
  V1PodSpec,
  V1StorageClass,
} from '@kubernetes/client-node';
import { permissionTo, type Permission } from '../access/bindings.ts';
import { refusalIn } from '../access/forbidden.ts';
import type { DriverPod } from '../diagnosis/driver-pods.ts';
import { hasRole, isStockSidecar, roleOf, SIDECAR_ROLES, type SidecarRole } from '../diagnosis/sidecar-roles.ts';
import type { Refusal } from '../access/refusals.ts';
import { accountIdentity, accountIn } from '../access/service-account.ts';
import { describePod, type Controllers } from '../diagnosis/storage-state.ts';
import type { Api } from '../api.ts';
import { decide } from '../access/raw-client.ts';
import { isPolicyRefusal } from '../pod-defaults.ts';

const ATTACHMENTS = 'volumeattachments.storage.k8s.io';

/** What no release of each CSI sidecar can do without. */
const NEEDS: Record<SidecarRole, Permission[]> = {
  attacher: [
    permissionTo('list', ATTACHMENTS),
    permissionTo('list', 'persistentvolumes'),
    permissionTo('patch', ATTACHMENTS),
    permissionTo('patch', `${ATTACHMENTS}/status`),
  ],
  provisioner: [
    permissionTo('list', 'persistentvolumeclaims'),
    permissionTo('list', 'persistentvolumes'),
    permissionTo('list', 'storageclasses.storage.k8s.io'),
    permissionTo('create', 'persistentvolumes'),
  ],
  resizer: [
    permissionTo('list', 'persistentvolumeclaims'),
    permissionTo('list', 'persistentvolumes'),
    permissionTo('patch', 'persistentvolumes'),
    permissionTo('patch', 'persistentvolumeclaims/status'),
  ],
  snapshotter: [permissionTo('list', 'volumesnapshotcontents.snapshot.storage.k8s.io')],
  'snapshot-controller': [
    permissionTo('list', 'volumesnapshots.snapshot.storage.k8s.io'),
    permissionTo('create', 'volumesnapshotcontents.snapshot.storage.k8s.io'),
  ],
};

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const EXITS_THAT_MAKE_A_LOOP = 3;

function groupsOf(user: string): string[] {
  const account = accountIn(user);
  if (account) return accountIdentity(account.namespace, account.name).groups;
  return ['system:authenticated', ...(user.startsWith('system:node:') ? ['system:nodes'] : [])];
}

async function reviewAccess(api: Api, user: string, permission: Permission): Promise<Refusal[]> {
  const groups = groupsOf(user);
  if ((await decide(api, { user, groups }, permission)).allowed) return [];
  const message = 'An access review says that it is not allowed.';
  return [{ ...permission, user, groups, count: 0, spanMs: 0, message, byAdmission: false }];
}

function driverPod(kind: string, metadata: V1ObjectMeta, spec: V1PodSpec, problem: DriverPod['problem']): DriverPod {
  const { namespace, name } = metadata;
  const user = `system:serviceaccount:${namespace}:${spec.serviceAccountName ?? 'default'}`;
  return { title: `${kind} ${namespace}/${name}`, user, spec, problem, denials: [] };
}

function crashOf(pod: V1Pod): DriverPod['problem'] {
  const looping = (pod.status?.containerStatuses ?? []).filter(
    ({ restartCount, state }) => restartCount >= EXITS_THAT_MAKE_A_LOOP && !state?.running,
  );
  if (looping.length === 0) return undefined;
  return { kind: 'keeps exiting', seen: describePod(pod), containers: looping.map(({ name }) => name) };
}

/** The workloads that have no pod, because a policy refuses their pods. */
async function refusedWorkloads(api: Api, pods: V1Pod[]): Promise<DriverPod[]> {
  const events = await api.list<CoreV1Event>({ apiVersion: 'v1', kind: 'Event', fields: 'reason=FailedCreate' });
  const refusals = events.filter(({ message = '' }) => isPolicyRefusal(message));
  if (refusals.length === 0) return [];
  const lists = WORKLOAD_KINDS.map((kind) => api.list<V1Deployment>({ apiVersion: 'apps/v1', kind }));
  return (await Promise.all(lists)).flat().flatMap(({ kind = '', metadata = {}, spec }) => {
    // A Deployment's ReplicaSets have its name and a hash, and a workload's pods have those and one part more.
    const isAbout = ({ involvedObject: { namespace, name = '' } }: CoreV1Event): boolean =>
      namespace === metadata.namespace && (kind === 'Deployment' ? name.replace(/-\w+$/, '') : name) === metadata.name;
    const selector = Object.entries(spec?.selector.matchLabels ?? {});
    const hasPods = pods.some(
      ({ metadata: { namespace, labels } = {} }) =>
        namespace === metadata.namespace && selector.every(([key, value]) => labels?.[key] === value),
    );
    const seen = refusals.findLast(isAbout)?.message;
    const template = spec?.template.spec;
    return seen && template && !hasPods ? [driverPod(kind, metadata, template, { kind: 'is refused', seen })] : [];
  });
}

async function withDenials(api: Api, pods: DriverPod[]): Promise<DriverPod[]> {
  const reviews = new Map<string, Promise<DriverPod['denials']>>();
  function deniedTo(user: string, role: SidecarRole): Promise<DriverPod['denials']> {
    const review =
      reviews.get(`${user} ${role}`) ??
      Promise.all(NEEDS[role].map((permission) => reviewAccess(api, user, permission))).then((refusals) =>
        refusals.flat().map((refusal) => ({ role, refusal })),
      );
    reviews.set(`${user} ${role}`, review);
    return review;
  }
  return Promise.all(
    pods.map(async (pod) => {
      const sidecars = SIDECAR_ROLES.filter((role) =>
        pod.spec.containers.some((one) => roleOf(one) === role && isStockSidecar(one)),
      );
      return { ...pod, denials: (await Promise.all(sidecars.map((role) => deniedTo(pod.user, role)))).flat() };
    }),
  );
}

/** What the controller manager says that it was refused, where it is a pod, and a review confirms. */
async function deniedToControllerManager(api: Api, pods: V1Pod[]): Promise<Refusal[]> {
  const managers = pods.filter(({ metadata }) => metadata?.name?.startsWith('kube-controller-manager'));
  const logs = managers.map(({ metadata = {} }) =>
    api.podLog(metadata, { sinceSeconds: 120, tailLines: 2000 }).catch(() => ''),
  );
  const said = (await Promise.all(logs)).flatMap((log) => log.split('\n').flatMap((line) => refusalIn(line) ?? []));
  const distinct = new Map(said.map((one) => [`${one.user} ${one.verb} ${one.resource} ${one.subresource}`, one]));
  const confirmed = [...distinct.values()].map(async (refusal) =>
    (await reviewAccess(api, refusal.user, refusal)).map(() => refusal),
  );
  return (await Promise.all(confirmed)).flat(2);
}

function mayBeOfADriver({ spec }: DriverPod): boolean {
  return (
    SIDECAR_ROLES.some((role) => hasRole(spec, role)) ||
    (spec.volumes ?? []).some(({ hostPath }) => hostPath?.path.includes('/plugins'))
  );
}

/** The components that provision and attach volumes in this cluster, and what keeps them from working. */
export async function findControllers(api: Api, hasAuditLog: boolean): Promise<Controllers> {
  const fields = 'status.phase!=Succeeded,status.phase!=Failed';
  const pods = await api.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', fields });
  const running = pods.flatMap((pod) => (pod.spec ? driverPod('Pod', pod.metadata ?? {}, pod.spec, crashOf(pod)) : []));
  const all = [...running, ...(await refusedWorkloads(api, pods))];
  const classes = await api.list<V1StorageClass>({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' });
  return {
    provisioners: classes.map(({ provisioner }) => provisioner),
    pods: await withDenials(api, all.filter(mayBeOfADriver)),
    controllerManagerDenials: hasAuditLog ? [] : await deniedToControllerManager(api, pods),
  };
}
