import { RbacAuthorizationV1Api } from '@kubernetes/client-node';
import type { Grants } from '../../checks/grants.ts';
import type { Scope } from '../../checks/scope.ts';
import { bootstrapIdentities, grantFinding, grantsOf, permissionTo } from '../../diagnosis/bindings.ts';
import type { RoleBinding } from '../../diagnosis/bindings.ts';
import { nodeCredentials, otherBootstrappers } from '../../diagnosis/node-credentials.ts';
import type { Api } from '../api.ts';
import type { KubernetesSite } from '../site.ts';
import { answerIn, Caller, decide } from '../caller.ts';

/** Every binding of the cluster. One whose role does not exist has no rules. */
export async function readBindings(api: Api): Promise<RoleBinding[]> {
  const rbac = api.client(RbacAuthorizationV1Api);
  const [clusterBindings, bindings, clusterRoles, roles] = await Promise.all([
    rbac.listClusterRoleBinding(),
    rbac.listRoleBindingForAllNamespaces(),
    rbac.listClusterRole(),
    rbac.listRoleForAllNamespaces(),
  ]);
  return [...clusterBindings.items, ...bindings.items].map(({ metadata = {}, roleRef, subjects = [] }) => {
    const { name = '', namespace } = metadata;
    const candidates =
      roleRef.kind === 'Role'
        ? roles.items.filter((role) => role.metadata?.namespace === namespace)
        : clusterRoles.items;
    return {
      name,
      namespace,
      role: { kind: roleRef.kind, name: roleRef.name },
      subjects: subjects.map((subject) => ({
        kind: subject.kind,
        name: subject.name,
        namespace: subject.namespace ?? namespace,
      })),
      rules: candidates.find((role) => role.metadata?.name === roleRef.name)?.rules ?? [],
    };
  });
}

export function grants({ api, deployment }: KubernetesSite, scope: Scope): Grants {
  let reading: Promise<RoleBinding[]> | undefined;
  const bindings = (): Promise<RoleBinding[]> => (reading ??= readBindings(api));
  const harmfulBindings = new Set<RoleBinding>();

  return {
    ofAStranger: () =>
      decide(api, { user: scope.name, groups: [] }, { ...permissionTo('get', 'secrets'), namespace: 'kube-system' }),

    bootstrappers: async () => bootstrapIdentities(await bindings()),

    otherBootstrappers: async () => otherBootstrappers(await bindings()),

    nodeCredentials: async () => nodeCredentials(await bindings(), deployment.nodeIdentities),

    mayList: (identity, resource) => decide(api, identity, permissionTo('list', resource)),

    listAnonymously: async (resource) =>
      answerIn(await new Caller(api, 'anonymous').call({ ...permissionTo('list', resource), query: { limit: '1' } })),

    async harmful(holders, identities, harms) {
      const findings = grantsOf(await bindings(), identities, harms).map(async (grant) => {
        // Another authorizer may deny it first, or RBAC may be off.
        if (!(await decide(api, grant.identity, grant.example)).allowed) return [];
        harmfulBindings.add(grant.binding);
        scope.keep('bindings.json', () => [...harmfulBindings]);
        return [grantFinding(holders, grant)];
      });
      return (await Promise.all(findings)).flat();
    },
  };
}
