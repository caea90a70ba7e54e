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

/** `get secrets kube-system/name`, or `list secrets in kube-system`. */
export function permissionText(permission: Permission): string {
  const { namespace, name } = permission;
  if (name === undefined) return `${requestText(permission)}${namespace === undefined ? '' : ` in ${namespace}`}`;
  return `${requestText(permission)} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}
