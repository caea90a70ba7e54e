import type { Identity, RoleBinding, Subject } from '../../../harness/sdk/index.ts';
import { CERTIFICATE_ROLES } from './node-certificates.ts';

/** k3s and RKE2 give every node a certificate for one of these users, and one for kube-proxy. */
const AGENT_USERS = ['system:k3s-controller', 'system:rke2-controller'];

/** Kubelets, bootstrap tokens and everybody are judged by other means, and administrators may do all this anyway. */
const JUDGED_ELSEWHERE = /^system:(nodes$|node:|bootstrappers($|:)|bootstrap:|masters$|anonymous$|(un)?authenticated$)/;

/** Without system:authenticated, whose bindings are reported once, for kubelets and for bootstrap tokens. */
export function identityOf({ kind, name, namespace }: Subject): Identity {
  if (kind === 'Group') return { user: `a member of ${name}`, groups: [name] };
  if (kind === 'User') return { user: name, groups: [] };
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  return { user: `system:serviceaccount:${namespace}:${name}`, groups };
}

/** Of several with one user, the last stands. */
function distinct(identities: Identity[]): Identity[] {
  return [...new Map(identities.map((identity) => [identity.user, identity])).values()];
}

/** The credentials that every node holds beside its kubelet's. */
export function nodeCredentials(bindings: RoleBinding[], configured: Identity[]): Identity[] {
  const subjects = bindings.flatMap((binding) => binding.subjects);
  const agents = AGENT_USERS.filter((user) => subjects.some(({ kind, name }) => kind === 'User' && name === user));
  const known = agents.length > 0 ? [...agents, 'system:kube-proxy'] : [];
  return distinct([...known.map((user) => ({ user, groups: [] })), ...configured]);
}

/** An account whose role does other things too is an operator's, which holds this only to hand it on. */
function joinersIn({ namespace, role, rules, subjects }: RoleBinding): Subject[] {
  if (namespace !== undefined) return [];
  if (role.name === CERTIFICATE_ROLES.ask) return subjects;
  if (!rules.some(({ resources = [] }) => resources.includes('certificatesigningrequests/nodeclient'))) return [];
  const doesNoMore = rules.every(({ apiGroups = [] }) => apiGroups.every((group) => group === 'certificates.k8s.io'));
  return subjects.filter(({ kind }) => doesNoMore || kind !== 'ServiceAccount');
}

/** Whoever may ask for a node's first certificate, other than with a bootstrap token. */
export function otherBootstrappers(bindings: RoleBinding[]): Identity[] {
  return distinct(
    bindings
      .flatMap(joinersIn)
      .filter(({ name }) => !JUDGED_ELSEWHERE.test(name))
      .map(identityOf),
  );
}
