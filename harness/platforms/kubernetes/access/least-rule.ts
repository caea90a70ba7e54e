import type { RbacV1Subject, V1PolicyRule, V1Role, V1RoleBinding } from '@kubernetes/client-node';
import { stringify } from 'yaml';
import { accountIn } from './service-account.ts';

export interface Request {
  user: string;
  verb: string;
  apiGroup: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  /** Limits the rule to these objects. */
  resourceNames?: string[];
  /** Further verbs that the same rule is to grant. */
  otherVerbs?: string[];
  /** It is to be granted in its namespace only, whatever the resource. */
  isLocal?: boolean;
}

/** A controller that is refused these in one namespace needs them in that one only. Others it serves everywhere. */
const LOCAL_RESOURCES = new Set(['leases', 'configmaps', 'secrets', 'serviceaccounts']);
export const RBAC = 'rbac.authorization.k8s.io';

/** A Role and its RoleBinding, or with no namespace a ClusterRole and its ClusterRoleBinding. */
export function roleAndBinding(
  metadata: { name: string; namespace?: string },
  rules: V1PolicyRule[],
  subject: RbacV1Subject,
): [V1Role, V1RoleBinding] {
  const [apiVersion, kind] = [`${RBAC}/v1`, metadata.namespace === undefined ? 'ClusterRole' : 'Role'];
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [subject] },
  ];
}

function ruleFor({ verb, apiGroup, resource, subresource, resourceNames, otherVerbs = [] }: Request): V1PolicyRule {
  const verbs = [verb, ...otherVerbs];
  if (resource.startsWith('/')) return { nonResourceURLs: [resource], verbs };
  const resources = [subresource ? `${resource}/${subresource}` : resource];
  return { apiGroups: [apiGroup], resources, resourceNames, verbs };
}

/** A role and binding that allow this one request, as YAML that is ready to apply. `user` may name a group. */
export function leastRule(request: Request, kind: 'User' | 'Group' = 'User'): string {
  const { user, verb, apiGroup, resource, subresource, namespace, isLocal = false } = request;
  const account = accountIn(user);
  const local = namespace !== undefined && (isLocal || LOCAL_RESOURCES.has(resource));
  // Applying one grant must not replace another: accounts of two namespaces may share a name, and so do the two `events`.
  const group = resource === 'events' && apiGroup !== '' ? apiGroup : [];
  const name = [account ? [account.namespace, account.name] : user, verb, resource, group, subresource ?? []]
    .flat()
    .join('-')
    .replaceAll(/[^\w.:-]/g, '-');
  const subject = account ? { kind: 'ServiceAccount', ...account } : { apiGroup: RBAC, kind, name: user };
  return roleAndBinding(local ? { name, namespace } : { name }, [ruleFor(request)], subject)
    .map((object) => stringify(object, { lineWidth: 0, version: '1.1' }))
    .join('---\n')
    .trimEnd();
}
