import { covers, isSubject, permissionText, permissionTo, withoutGeneratedNames } from '../../../harness/sdk/index.ts';
import type { Finding, Identity, Permission, RoleBinding, Rule, Subject } from '../../../harness/sdk/index.ts';

/** Something that a client should not be able to do. Any one of the verbs on any one of the resources does it. */
export interface DangerousPermission {
  /** Completes "Nodes may …". It is part of a finding's key. */
  does: string;
  /** One that ends in `:*` stands for every verb that a rule spells with that beginning, on any resource. */
  verbs: string[];
  /** As kubectl writes them: `volumeattachments.storage.k8s.io/status`. */
  on: string[];
  /** A rule is harmless when it is limited to objects of these names, or to named objects at all. */
  exceptNamed?: string[] | 'any';
  /** A binding in this namespace is harmless. */
  exceptIn?: string;
  /** A RoleBinding is harmless as far as it is to this group. */
  exceptSharedWith?: string;
}

/** A binding that gives someone a dangerous permission, with one request that shows it. */
export interface Grant {
  binding: RoleBinding;
  danger: DangerousPermission;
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

/** For a verb such as `impersonate-on:*`: the requests that the rules name with any verb of that beginning. */
function spelledOut(pattern: string, rules: Rule[]): Permission[] {
  return rules.flatMap(({ verbs, apiGroups: [apiGroup = ''] = [], resources = [] }) =>
    verbs
      .filter((verb) => verb.startsWith(pattern.slice(0, -1)))
      .flatMap((verb) => resources.map((resource) => ({ ...permissionTo(verb, resource), apiGroup }))),
  );
}

function examplesOf(danger: DangerousPermission, { namespace, rules }: RoleBinding): Permission[] {
  if (namespace !== undefined && namespace === danger.exceptIn) return [];
  const { exceptNamed = [] } = danger;
  const isPattern = (verb: string): boolean => verb.endsWith(':*');
  const permissions = [
    ...danger.on.flatMap((on) => danger.verbs.filter((verb) => !isPattern(verb)).map((verb) => permissionTo(verb, on))),
    ...danger.verbs.filter(isPattern).flatMap((pattern) => spelledOut(pattern, rules)),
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

/** One grant for each binding and dangerous permission, whichever of the identities holds it. */
export function grantsOf(bindings: RoleBinding[], identities: Identity[], dangers: DangerousPermission[]): Grant[] {
  return bindings.flatMap((binding) => {
    const holders = identities.flatMap((identity) =>
      binding.subjects.filter((subject) => isSubject(subject, identity)).map((subject) => ({ identity, subject })),
    );
    return dangers.flatMap((danger) => {
      const excepted = binding.namespace === undefined ? undefined : danger.exceptSharedWith;
      const holder = holders.find(({ subject }) => subject.kind !== 'Group' || subject.name !== excepted);
      const [example] = holder ? examplesOf(danger, binding) : [];
      return holder && example ? [{ binding, danger, example, ...holder }] : [];
    });
  });
}

export function grantFinding(holders: string, { binding, danger, identity, subject, example }: Grant): Finding {
  const { name, namespace, role } = binding;
  const title = namespace === undefined ? `ClusterRoleBinding ${name}` : `RoleBinding ${namespace}/${name}`;
  return {
    key: `granted: ${holders} may ${danger.does}, by ${withoutGeneratedNames(title)}`,
    summary: `${title} lets ${holders} ${danger.does}.`,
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
