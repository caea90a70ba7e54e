import type { Finding } from '../../../sdk/finding.ts';
import type { Harm, Identity } from '../../../../suites/node-auth/fixtures/grants-types.ts';
import { withoutGeneratedNames } from '../../../sdk/scope.ts';
import { requestText } from './refusals.ts';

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

/** A binding that lets someone do a harm, with one request that shows it. */
export interface Grant {
  binding: RoleBinding;
  harm: Harm;
  identity: Identity;
  subject: Subject;
  example: Permission;
}

/** A RoleBinding may name these, and grants nothing by it. */
const CLUSTER_SCOPED = new Set([
  'certificatesigningrequests',
  'clusterrolebindings',
  'clusterroles',
  'csidrivers',
  'groups',
  'mutatingadmissionpolicies',
  'mutatingadmissionpolicybindings',
  'mutatingwebhookconfigurations',
  'nodes',
  'persistentvolumes',
  'storageclasses',
  'users',
  'validatingadmissionpolicies',
  'validatingadmissionpolicybindings',
  'validatingwebhookconfigurations',
  'volumeattachments',
]);

const BOOTSTRAPPERS = 'system:bootstrappers';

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

/** For a verb such as `impersonate-on:*`: the requests that the rules name with any verb of that beginning. */
function spelledOut(pattern: string, rules: Rule[]): Permission[] {
  return rules.flatMap(({ verbs, apiGroups: [apiGroup = ''] = [], resources = [] }) =>
    verbs
      .filter((verb) => verb.startsWith(pattern.slice(0, -1)))
      .flatMap((verb) => resources.map((resource) => ({ ...permissionTo(verb, resource), apiGroup }))),
  );
}

function examplesOf(harm: Harm, { namespace, rules }: RoleBinding): Permission[] {
  if (namespace !== undefined && namespace === harm.exceptIn) return [];
  const { exceptNamed = [] } = harm;
  const isPattern = (verb: string): boolean => verb.endsWith(':*');
  const permissions = [
    ...harm.on.flatMap((on) => harm.verbs.filter((verb) => !isPattern(verb)).map((verb) => permissionTo(verb, on))),
    ...harm.verbs.filter(isPattern).flatMap((pattern) => spelledOut(pattern, rules)),
  ]
    .map((permission) => ({ ...permission, namespace }))
    .filter(({ resource }) => namespace === undefined || !CLUSTER_SCOPED.has(resource));
  return permissions.flatMap((permission) =>
    rules
      .filter((rule) => covers(rule, permission))
      .flatMap(({ resourceNames = [] }) => {
        if (resourceNames.length === 0) return [permission];
        // These requests carry no name, so a rule that is limited to names never matches them.
        const nameless = ['create', 'deletecollection'].includes(permission.verb) && !permission.subresource;
        if (nameless || exceptNamed === 'any') return [];
        return resourceNames.filter((name) => !exceptNamed.includes(name)).map((name) => ({ ...permission, name }));
      }),
  );
}

/** One grant for each binding and harm, whichever of the identities holds it. */
export function grantsOf(bindings: RoleBinding[], identities: Identity[], harms: Harm[]): Grant[] {
  return bindings.flatMap((binding) => {
    const holders = identities.flatMap((identity) =>
      binding.subjects.filter((subject) => isSubject(subject, identity)).map((subject) => ({ identity, subject })),
    );
    return harms.flatMap((harm) => {
      const excepted = binding.namespace === undefined ? undefined : harm.exceptSharedWith;
      const holder = holders.find(({ subject }) => subject.kind !== 'Group' || subject.name !== excepted);
      const [example] = holder ? examplesOf(harm, binding) : [];
      return holder && example ? [{ binding, harm, example, ...holder }] : [];
    });
  });
}

/** `get secrets kube-system/name`, or `list secrets in kube-system`. */
export function permissionText(permission: Permission): string {
  const { namespace, name } = permission;
  if (name === undefined) return `${requestText(permission)}${namespace === undefined ? '' : ` in ${namespace}`}`;
  return `${requestText(permission)} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}

export function grantFinding(holders: string, { binding, harm, identity, subject, example }: Grant): Finding {
  const { name, namespace, role } = binding;
  const title = namespace === undefined ? `ClusterRoleBinding ${name}` : `RoleBinding ${namespace}/${name}`;
  return {
    key: `granted: ${holders} may ${harm.does}, by ${withoutGeneratedNames(title)}`,
    summary: `A binding lets ${holders} ${harm.does}.`,
    facts: {
      binding: `${title}, of ${role.kind} ${role.name} to ${subject.kind} ${subject.name}`,
      who: identity.user,
      allowed: permissionText(example),
    },
    fix: `Take ${subject.kind} ${subject.name} out of ${title}. Give whatever needs this a service account of its own.`,
  };
}

function subjectNames(bindings: RoleBinding[], kind: string, pattern: RegExp): string[] {
  const subjects = bindings.flatMap((binding) => binding.subjects).filter((subject) => subject.kind === kind);
  return [...new Set(subjects.map(({ name }) => name).filter((name) => pattern.test(name)))].sort();
}

function bootstrapGroups(bindings: RoleBinding[]): string[] {
  return subjectNames(bindings, 'Group', /^system:bootstrappers(:|$)/);
}

export function tokenIdentity(group: string, user = 'system:bootstrap:<token id>'): Identity {
  return { user, groups: [...new Set([BOOTSTRAPPERS, group, 'system:authenticated'])] };
}

/** Any token, a token in each bound group, and each token that is bound by its own name. */
export function bootstrapIdentities(bindings: RoleBinding[]): Identity[] {
  return [
    ...[...new Set([BOOTSTRAPPERS, ...bootstrapGroups(bindings)])].map((group) => tokenIdentity(group)),
    ...subjectNames(bindings, 'User', /^system:bootstrap:/).map((user) => tokenIdentity(BOOTSTRAPPERS, user)),
  ];
}

/**
 * Of the bootstrap groups that any binding names, the one that gets furthest towards a certificate. system:bootstrappers
 * itself counts only if it gets anywhere: EKS puts its nodes in that group, and takes no tokens.
 */
export function joiningGroup(bindings: RoleBinding[]): string | undefined {
  const requests = 'certificatesigningrequests.certificates.k8s.io';
  const steps = [requests, `${requests}/nodeclient`].map((on) => ({ does: 'join', verbs: ['create'], on: [on] }));
  const reach = (group: string): number =>
    steps.filter((step) => grantsOf(bindings, [tokenIdentity(group)], [step]).length > 0).length;
  return bootstrapGroups(bindings)
    .filter((group) => group !== BOOTSTRAPPERS || reach(group) > 0)
    .sort((one, other) => reach(other) - reach(one))[0];
}
