import { AuthorizationV1Api, RbacAuthorizationV1Api, type V1SubjectAccessReviewSpec } from '@kubernetes/client-node';
import semver from 'semver';
import type { Credentials } from '../../checks/cloud.ts';
import { isSubject } from '../../diagnosis/bindings.ts';
import { accountActor, clientsOf, LOOPS, requirementsOf, type Requirement } from '../../diagnosis/cloud-needs.ts';
import type { Api } from '../api.ts';
import type { KubernetesSite } from '../site.ts';
import type { ShippedBinding } from './roles.ts';
import type { Shipment } from './shipment.ts';

/** A shipment's needs and grants in one credential mode, on a cluster that had no cloud controller before. */
export interface Access {
  credentials: Credentials;
  requirements: Requirement[];
  /** Its own, and the cluster's for the loops' accounts. Only a shipped or a built-in role has rules here. */
  bindings: ShippedBinding[];
  /** The accounts that are in kube-system before the controller starts. */
  present: string[];
}

export async function isAllowed(api: Api, spec: V1SubjectAccessReviewSpec): Promise<boolean> {
  const client = api.client(AuthorizationV1Api);
  return (await client.createSubjectAccessReview({ body: { spec } })).status?.allowed ?? false;
}

/** The controller manager shares these with a cloud controller. Any other was made by one that is there already. */
async function controllerManagersAccounts({ api, connection }: KubernetesSite): Promise<string[]> {
  const hasCloudLoops = semver.satisfies(semver.coerce(connection.version) ?? '', '<1.31');
  const shared = [LOOPS.node.account, ...(hasCloudLoops ? [LOOPS.service.account, LOOPS.route.account] : [])];
  const { items } = await api.core.listNamespacedServiceAccount({ namespace: 'kube-system' });
  return shared.filter((name) => items.some(({ metadata }) => metadata?.name === name));
}

async function loopBindings(rbac: RbacAuthorizationV1Api, clients: string[]): Promise<ShippedBinding[]> {
  const loops = Object.values(LOOPS).flatMap(({ account }) => (clients.includes(account) ? accountActor(account) : []));
  return (await rbac.listClusterRoleBinding()).items.flatMap(({ metadata, roleRef, subjects: all = [] }) => {
    const subjects = all.filter((one) => one.kind !== 'Group' && loops.some((loop) => isSubject(one, loop)));
    return subjects.length > 0
      ? [{ name: metadata?.name ?? '', role: roleRef, subjects, rules: [], shipsRole: false }]
      : [];
  });
}

export async function accessOf(site: KubernetesSite, shipment: Shipment, credentials: Credentials): Promise<Access> {
  const rbac = site.api.client(RbacAuthorizationV1Api);
  const labelSelector = 'kubernetes.io/bootstrapping=rbac-defaults';
  const clients = clientsOf(shipment, credentials);
  const [clusterRoles, roles, ofLoops, accounts] = await Promise.all([
    rbac.listClusterRole({ labelSelector }),
    rbac.listRoleForAllNamespaces({ labelSelector }),
    clients.length > 0 ? loopBindings(rbac, clients) : [],
    clients.length > 0 ? controllerManagersAccounts(site) : [],
  ]);
  const bindings = [...shipment.bindings, ...ofLoops].map((binding) => {
    if (binding.shipsRole) return binding;
    const builtIn = (binding.role.kind === 'Role' ? roles : clusterRoles).items.find(
      ({ metadata }) =>
        metadata?.name === binding.role.name && (metadata.namespace ?? binding.namespace) === binding.namespace,
    );
    return { ...binding, rules: builtIn?.rules ?? [] };
  });
  const { name, namespace } = shipment.workload.account;
  const present = [...shipment.accounts, ...accounts, ...(namespace === 'kube-system' ? [name] : [])];
  return { credentials, bindings, present, requirements: requirementsOf(shipment, credentials, present) };
}
