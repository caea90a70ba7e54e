import { groupBy } from '../../../process/grouping.ts';
import { requestText } from './refusals.ts';

export interface Identity {
  user: string;
  groups: string[];
}

export interface Rule {
  verbs: string[];
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
}

export interface Subject {
  kind: string;
  name: string;
  namespace?: string;
}

/** A RoleBinding, or with no namespace a ClusterRoleBinding, and the rules that its role has after aggregation. */
export interface RoleBinding {
  name: string;
  namespace?: string;
  role: { kind: string; name: string };
  subjects: Subject[];
  rules: Rule[];
}

/** A Role, or with no namespace a ClusterRole. */
export interface Role {
  kind: string;
  name: string;
  namespace?: string | undefined;
  rules: Rule[];
}

interface Listed {
  kind?: string;
  metadata?: { name?: string; namespace?: string };
}

/** Roles and bindings as the API lists them. A binding whose role does not exist has no rules. */
export function resolveRbac(
  listedBindings: (Listed & { roleRef: RoleBinding['role']; subjects?: Subject[] })[],
  listedRoles: (Listed & { rules?: Rule[] })[],
): { bindings: RoleBinding[]; roles: Role[] } {
  const roles = listedRoles.map(({ kind = '', metadata: { name = '', namespace } = {}, rules }) => ({
    kind,
    name,
    namespace,
    rules: rules ?? [],
  }));
  const namesakes = groupBy(roles, ({ name }) => name);
  const bindings = listedBindings.map(({ metadata: { name = '', namespace } = {}, roleRef, subjects = [] }) => {
    const role = { kind: roleRef.kind, name: roleRef.name };
    return {
      name,
      namespace,
      role,
      subjects: subjects.map((one) => ({ kind: one.kind, name: one.name, namespace: one.namespace ?? namespace })),
      rules: namesakes.get(role.name)?.find((one) => binds({ role, namespace }, one))?.rules ?? [],
    };
  });
  return { bindings, roles };
}

export function binds({ role, namespace }: Pick<RoleBinding, 'role' | 'namespace'>, one: Role): boolean {
  return role.kind === one.kind && role.name === one.name && (one.kind !== 'Role' || one.namespace === namespace);
}

/** A request, as an authorizer sees it. */
export interface Permission {
  verb: string;
  apiGroup: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** `resource` is written as kubectl writes it: `volumeattachments.storage.k8s.io/status`. */
export function permissionTo(verb: string, resource: string): Permission {
  const [qualified = '', subresource] = resource.split('/');
  const [plural = '', ...group] = qualified.split('.');
  return { verb, apiGroup: group.join('.'), resource: plural, subresource };
}

export function isSubject({ kind, name, namespace }: Subject, { user, groups }: Identity): boolean {
  if (kind === 'Group') return groups.includes(name);
  return user === (kind === 'ServiceAccount' ? `system:serviceaccount:${namespace}:${name}` : name);
}

export function covers(rule: Rule, { verb, apiGroup, resource, subresource }: Permission): boolean {
  const has = (list: string[] = [], ...wanted: string[]): boolean => ['*', ...wanted].some((one) => list.includes(one));
  const spellings = subresource === undefined ? [resource] : [`${resource}/${subresource}`, `*/${subresource}`];
  return has(rule.verbs, verb) && has(rule.apiGroups, apiGroup) && has(rule.resources, ...spellings);
}

export function allows({ namespace, rules }: Pick<Role, 'namespace' | 'rules'>, permission: Permission): boolean {
  if (namespace !== undefined && namespace !== permission.namespace) return false;
  return rules.some(
    (rule) =>
      covers(rule, permission) && (!rule.resourceNames?.length || rule.resourceNames.includes(permission.name ?? '')),
  );
}

/** `get secrets kube-system/name`, or `list secrets in kube-system`. */
export function permissionText(permission: Permission): string {
  const { namespace, name } = permission;
  if (name === undefined) return `${requestText(permission)}${namespace === undefined ? '' : ` in ${namespace}`}`;
  return `${requestText(permission)} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}
