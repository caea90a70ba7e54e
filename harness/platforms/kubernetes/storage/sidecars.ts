import type * as k8s from '@kubernetes/client-node';
import { allows, covers, isSubject, type Permission, type RoleBinding } from '../access/bindings.ts';
import { refusalIn } from '../access/forbidden.ts';
import { decide } from '../access/raw-client.ts';
import { readRbac } from '../access/read-rbac.ts';
import { requestText, type Refusal } from '../access/refusals.ts';
import { accountIdentity, accountIn } from '../access/service-account.ts';
import type { Api } from '../api.ts';
import type { DriverPod } from '../diagnosis/driver-pods.ts';
import { needsOf, type Need } from '../diagnosis/sidecar-needs.ts';
import type { Controllers } from '../diagnosis/storage-state.ts';
import { containerLog } from './driver-evidence.ts';
import { mayBeOfADriver, readDriverPods, userOf } from './driver-workloads.ts';

function groupsOf(user: string): string[] {
  const account = accountIn(user);
  if (account) return accountIdentity(account.namespace, account.name).groups;
  return ['system:authenticated', ...(user.startsWith('system:node:') ? ['system:nodes'] : [])];
}

type Review = (user: string, permission: Permission) => Promise<boolean>;

/** Asks about each request once. */
function accessReviews(api: Api): Review {
  const answers = new Map<string, Promise<boolean>>();
  return (user, permission) => {
    const key = `${user} ${requestText(permission)} ${permission.namespace}`;
    const answer =
      answers.get(key) ?? decide(api, { user, groups: groupsOf(user) }, permission).then(({ allowed }) => allowed);
    answers.set(key, answer);
    return answer;
  };
}

function refusalsIn(log: string | undefined): Refusal[] {
  const said = (log ?? '').split('\n').flatMap((line) => refusalIn(line) ?? []);
  return [...new Map(said.map((one) => [`${one.user} ${requestText(one)}`, one])).values()];
}

/** The needs that no binding meets. A review that names no object cannot judge a rule for named ones, so the log must. */
function unmet(needs: Need[], user: string, bindings: RoleBinding[] | undefined): Need[] {
  const identity = { user, groups: groupsOf(user) };
  const own = bindings?.filter(({ subjects }) => subjects.some((subject) => isSubject(subject, identity)));
  const named = own?.flatMap(({ rules }) => rules.filter(({ resourceNames }) => resourceNames?.length));
  return needs
    .filter(({ permission }) => !own?.some((binding) => allows(binding, permission)))
    .map((need) => {
      const { permission } = need;
      const mayBeNamed = named?.some((rule) => covers({ ...rule, verbs: ['*'] }, permission));
      return { ...need, ifAsked: need.ifAsked || (mayBeNamed ?? permission.resource === 'leases') };
    });
}

async function denialsOf(
  { api, review, bindings }: { api: Api; review: Review; bindings: RoleBinding[] | undefined },
  { pod, user, spec }: DriverPod,
): Promise<DriverPod['denials']> {
  const ofContainers = spec.containers.map(async (container) => {
    const needs = unmet(needsOf(container, accountIn(user)?.namespace ?? ''), user, bindings);
    const logged = pod && needs.length > 0 ? refusalsIn(await containerLog(api, pod, container.name)) : [];
    const denials = needs.map(async ({ role, work, permission, ifAsked }) => {
      const seen = logged.find((one) => one.user === user && requestText(one) === requestText(permission));
      if ((ifAsked && !seen) || (await review(user, permission))) return [];
      const message = seen?.message ?? 'An access review says that it is not allowed.';
      const refusal = { ...permission, user, groups: groupsOf(user), count: 0, spanMs: 0, message, byAdmission: false };
      return [{ role, work, refusal }];
    });
    return (await Promise.all(denials)).flat();
  });
  return (await Promise.all(ofContainers)).flat();
}

const isControllerManager = ({ metadata }: k8s.V1Pod): boolean =>
  metadata?.name?.startsWith('kube-controller-manager') ?? false;

/** What the controller manager says that it was refused, where it is a pod, and a review confirms. */
async function deniedToControllerManager(api: Api, review: Review, pods: k8s.V1Pod[]): Promise<Refusal[]> {
  const logs = pods
    .filter(isControllerManager)
    .map(({ metadata = {} }) => api.podLog(metadata, { sinceSeconds: 120, tailLines: 2000 }).catch(() => ''));
  const confirmed = refusalsIn((await Promise.all(logs)).join('\n')).map(async (refusal) =>
    (await review(refusal.user, refusal)) ? [] : [refusal],
  );
  return (await Promise.all(confirmed)).flat();
}

/** The components that serve volumes in this cluster, and what keeps them from working. */
export async function findControllers(
  api: Api,
  nodes: readonly k8s.V1Node[],
  hasAuditLog: boolean,
): Promise<Controllers> {
  const users = new Set<string>();
  const pick = (pod: k8s.V1Pod): k8s.V1Pod[] => {
    users.add(userOf(pod.metadata ?? {}, pod.spec));
    return (pod.spec && mayBeOfADriver(pod.spec)) || isControllerManager(pod) ? [pod] : [];
  };
  const [pods, warnings, classes, rbac] = await Promise.all([
    api.collect({ apiVersion: 'v1', kind: 'Pod', fields: 'status.phase!=Succeeded,status.phase!=Failed' }, pick),
    api.list<k8s.CoreV1Event>({ apiVersion: 'v1', kind: 'Event', fields: 'type=Warning' }),
    api.list<k8s.V1StorageClass>({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' }),
    readRbac(api).catch(() => undefined),
  ]);
  const { found, workloadUsers } = await readDriverPods(api, pods, warnings, nodes);
  const review = accessReviews(api);
  const withDenials = found.map(async (pod) => ({
    ...pod,
    denials: await denialsOf({ api, review, bindings: rbac?.bindings }, pod),
  }));
  return {
    provisioners: classes.map(({ provisioner }) => provisioner),
    pods: await Promise.all(withDenials),
    rbac: rbac && { ...rbac, accountsInUse: [...new Set([...users, ...workloadUsers])] },
    volumeWarnings: warnings.filter(({ involvedObject }) => involvedObject.kind === 'PersistentVolume'),
    controllerManagerDenials: hasAuditLog ? [] : await deniedToControllerManager(api, review, pods),
  };
}
