import type { V1Pod } from '@kubernetes/client-node';
import { permissionTo, type Permission } from '../diagnosis/bindings.ts';
import { refusalIn } from '../diagnosis/callers.ts';
import { accountActor } from '../diagnosis/cloud-needs.ts';
import type { Refusal } from '../diagnosis/refusals.ts';
import { accountIn } from '../diagnosis/service-account.ts';
import type { AccessGap } from '../diagnosis/storage-state.ts';
import type { Api } from './api.ts';
import { decide } from './caller.ts';

const ATTACHMENTS = 'volumeattachments.storage.k8s.io';

/** What no release of each sidecar can do without. */
const NEEDS = {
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
};
type Sidecar = keyof typeof NEEDS;

function accountOf({ metadata, spec }: V1Pod): string {
  return `system:serviceaccount:${metadata?.namespace}:${spec?.serviceAccountName ?? 'default'}`;
}

function groupsOf(user: string): string[] {
  const account = accountIn(user);
  if (account) return accountActor(account.name, account.namespace).groups;
  return ['system:authenticated', ...(user.startsWith('system:node:') ? ['system:nodes'] : [])];
}

async function refusedNow(api: Api, user: string, permission: Permission): Promise<Refusal[]> {
  const groups = groupsOf(user);
  if ((await decide(api, { user, groups }, permission)).allowed) return [];
  const message = 'An access review says that it is not allowed.';
  return [{ ...permission, user, groups, count: 0, spanMs: 0, message, byAdmission: false }];
}

/** A sidecar serves the driver that its pod names. The only one of its kind serves whichever driver waits. */
async function sidecarGaps(api: Api, pods: V1Pod[], part: Sidecar): Promise<AccessGap[]> {
  const found = pods.filter(({ spec }) => spec?.containers.some(({ image = '' }) => image.includes(`csi-${part}`)));
  const accounts = [...new Set(found.map(accountOf))];
  const gaps = accounts.map(async (user) => {
    const described = JSON.stringify(found.filter((pod) => accountOf(pod) === user).map(({ spec }) => spec));
    const serves = (driver: string): boolean => accounts.length === 1 || described.includes(driver);
    const refusals = await Promise.all(NEEDS[part].map((permission) => refusedNow(api, user, permission)));
    return refusals.flat().map((refusal) => ({ part, serves, refusal }));
  });
  return (await Promise.all(gaps)).flat();
}

/** What the controller manager says that it was refused, where it is a pod, and a review confirms. */
async function controllerGaps(api: Api, pods: V1Pod[]): Promise<AccessGap[]> {
  const managers = pods.filter(({ metadata }) => metadata?.name?.startsWith('kube-controller-manager'));
  const logs = managers.map(({ metadata: { namespace = '', name = '' } = {} }) =>
    api.core.readNamespacedPodLog({ namespace, name, sinceSeconds: 120, tailLines: 2000 }).catch(() => ''),
  );
  const said = (await Promise.all(logs)).flatMap((log) => log.split('\n').flatMap((line) => refusalIn(line) ?? []));
  const distinct = new Map(said.map((one) => [`${one.user} ${one.verb} ${one.resource} ${one.subresource}`, one]));
  const confirmed = [...distinct.values()].map(async (refusal) =>
    (await refusedNow(api, refusal.user, refusal)).map((): AccessGap => ({
      part: 'controller',
      serves: () => true,
      refusal,
    })),
  );
  return (await Promise.all(confirmed)).flat();
}

/** Without an audit log: what those who take a volume's steps may not do, from access reviews and logs. */
export async function findAccessGaps(api: Api): Promise<AccessGap[]> {
  const { items } = await api.core.listPodForAllNamespaces({ fieldSelector: 'status.phase=Running' });
  const gaps = [
    sidecarGaps(api, items, 'attacher'),
    sidecarGaps(api, items, 'provisioner'),
    controllerGaps(api, items),
  ];
  return (await Promise.all(gaps)).flat();
}
