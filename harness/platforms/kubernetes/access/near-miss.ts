import { distance } from 'fastest-levenshtein';
import type { Finding } from '../../../sdk/finding.ts';
import { allows, binds, covers, isSubject, type Role, type RoleBinding, type Rule, type Subject } from './bindings.ts';
import { leastRule } from './least-rule.ts';
import { isMendedByARole, refusalFinding, requestText, type Refusal } from './refusals.ts';
import { accountIn } from './service-account.ts';

export interface Rbac {
  bindings: RoleBinding[];
  roles: Role[];
  /** The users that some pod or workload runs as. A binding that serves one of them is not misdirected. */
  accountsInUse: string[];
}

interface NearMiss {
  /** The binding or role, and what is wrong with it. */
  seen: string;
  fix: string;
  /** The role and binding that grant the same as the rule that the fix asks for. */
  yaml?: string;
}

/** One account's refusals, and the bindings that name it. */
interface Case {
  account: { namespace: string; name: string };
  refusal: Refusal;
  all: Refusal[];
  own: RoleBinding[];
}

function titleOf({ kind, name, namespace }: Omit<Role, 'rules'>): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}

const bindingTitle = (binding: RoleBinding): string =>
  titleOf({ ...binding, kind: binding.namespace === undefined ? 'ClusterRoleBinding' : 'RoleBinding' });
const roleTitle = ({ role, namespace }: RoleBinding): string =>
  titleOf({ ...role, namespace: role.kind === 'Role' ? namespace : undefined });

/** Nobody is told to change a role of Kubernetes, or to hand out one that allows everything. */
function isShipped(name: string, rules: Rule[]): boolean {
  return !/^(system:|(admin|edit|view)$)/.test(name) && !rules.some(({ resources }) => resources?.includes('*'));
}

function idleAccountsOf({ subjects, role, rules }: RoleBinding, { accountsInUse }: Rbac): Subject[] {
  const isIdle = (subject: Subject): boolean => !accountsInUse.some((user) => isSubject(subject, { user, groups: [] }));
  return isShipped(role.name, rules) ? subjects.filter((one) => one.kind === 'ServiceAccount' && isIdle(one)) : [];
}

function wrongNamespace({ account, refusal }: Case, rbac: Rbac): NearMiss[] {
  return rbac.bindings
    .filter((binding) => allows(binding, refusal))
    .flatMap((binding) =>
      idleAccountsOf(binding, rbac)
        .filter(({ name }) => name === account.name)
        .map(({ namespace }) => ({
          seen: `${bindingTitle(binding)} names the account ${account.name} in the namespace ${namespace}, but it runs in ${account.namespace}`,
          fix: `In the ${bindingTitle(binding)}, set the subject's namespace to ${account.namespace}.`,
        })),
    );
}

function wrongScope({ refusal, own }: Case): NearMiss[] {
  return own
    .filter((binding) => binding.namespace !== undefined && isShipped(binding.role.name, binding.rules))
    .filter((binding) => binding.namespace !== refusal.namespace && binding.rules.some((rule) => covers(rule, refusal)))
    .map((binding) => ({
      seen: `${bindingTitle(binding)} grants this only in the namespace ${binding.namespace}`,
      fix:
        refusal.resource === 'leases'
          ? `Bind the rules of the ${roleTitle(binding)} in the namespace ${refusal.namespace}.`
          : `Grant the rules of the ${roleTitle(binding)} with a ClusterRole and a ClusterRoleBinding.`,
    }));
}

function incompleteRole({ refusal, own }: Case): NearMiss[] {
  const isAbout = ({ resources = [] }: Rule): boolean =>
    resources.some((one) => one.split('/')[0] === refusal.resource);
  return own
    .filter(({ namespace }) => namespace === undefined || namespace === refusal.namespace)
    .filter(({ role, rules }) => isShipped(role.name, rules) && rules.some(isAbout))
    .filter((binding) => !allows(binding, refusal) && binding.subjects.every(({ kind }) => kind === 'ServiceAccount'))
    .map((binding) => ({
      seen: `${bindingTitle(binding)} gives it the ${roleTitle(binding)}, which lacks ${requestText(refusal)}`,
      fix: `Add this rule to the ${roleTitle(binding)}, or apply it as a role of its own:`,
      yaml: leastRule({ ...refusal, isLocal: binding.namespace !== undefined }),
    }));
}

const areAlike = (one: string, other: string): boolean =>
  one.includes(other) || other.includes(one) || distance(one, other) <= 2;

function unboundRole({ account, refusal, own }: Case, { roles, bindings }: Rbac): NearMiss[] {
  const dangling = own.filter((binding) => !roles.some((role) => binds(binding, role)));
  return roles
    .filter((role) => isShipped(role.name, role.rules) && allows(role, refusal))
    .filter((role) => !bindings.some((binding) => binds(binding, role)))
    .flatMap((role) => {
      const misspelt = dangling.find((binding) => areAlike(binding.role.name, role.name));
      if (misspelt) {
        const seen = `${bindingTitle(misspelt)} names the ${roleTitle(misspelt)}, which does not exist`;
        return { seen, fix: `Make the ${bindingTitle(misspelt)} again, with the ${titleOf(role)} as its roleRef.` };
      }
      const fix = `Bind the ${titleOf(role)} to the ServiceAccount ${account.namespace}/${account.name}.`;
      return areAlike(role.name, account.name) ? { seen: `no binding names the ${titleOf(role)}`, fix } : [];
    });
}

function wrongAccount({ account, all, own }: Case, rbac: Rbac): NearMiss[] {
  if (own.length > 0) return [];
  const [miss, other] = rbac.bindings
    .filter(({ rules }) => all.every((one) => one.resource === 'leases' || allows({ rules }, one)))
    .filter((binding) => all.some((one) => allows(binding, one)))
    .flatMap((binding) =>
      idleAccountsOf(binding, rbac)
        .filter(({ namespace }) => namespace === account.namespace)
        .map(({ name }) => ({
          seen: `${bindingTitle(binding)} names the account ${name}, which no pod uses, and the pods run as ${account.name}`,
          fix: `Give the pods serviceAccountName: ${name}, or name their account in the ${bindingTitle(binding)}.`,
        })),
    );
  // Of several, nothing tells which was meant.
  return miss && !other ? [miss] : [];
}

function nearMissOf(refusal: Refusal, refusals: Refusal[], rbac: Rbac): NearMiss | undefined {
  const { user } = refusal;
  const account = accountIn(user);
  if (!account || !isMendedByARole(refusal)) return undefined;
  const own = rbac.bindings.filter(({ subjects }) => subjects.some((one) => isSubject(one, { user, groups: [] })));
  const found = { account, refusal, own, all: refusals.filter((one) => one.user === user) };
  return [wrongNamespace, incompleteRole, wrongScope, unboundRole, wrongAccount].flatMap((find) =>
    find(found, rbac),
  )[0];
}

/**
 * The findings of these refusals, each with the binding or role that is nearly right, if there is one. Refusals that one
 * change mends are one finding, which has the key of the first by name.
 */
export function refusalFindings(refusals: Refusal[], effect: string, rbac: Rbac | undefined): Finding[] {
  const distinct = new Map(refusals.map((one) => [`${one.user} ${requestText(one)}`, one]));
  const byFix = new Map<string, { miss: NearMiss | undefined; first: Refusal; others: string[]; yaml: string[] }>();
  for (const [id, refusal] of [...distinct].toSorted(([one], [other]) => (one < other ? -1 : 1))) {
    const miss = rbac && nearMissOf(refusal, refusals, rbac);
    const change = miss?.yaml === undefined ? (miss?.fix ?? id) : `${miss.fix} ${requestText(refusal)}`;
    const same = byFix.get(change) ?? { miss, first: refusal, others: [], yaml: [] };
    byFix.set(change, same);
    if (same.first !== refusal) same.others.push(requestText(refusal));
    if (miss?.yaml !== undefined) same.yaml.push(miss.yaml);
  }
  return [...byFix.values()].map(({ miss, first, others, yaml }) => {
    const finding = refusalFinding(first, effect);
    if (!miss) return finding;
    const also = others.length > 0 && { also: others.join(', ') };
    const fix = `${miss.fix}\n${yaml.join('\n---\n')}`.trimEnd();
    return { ...finding, facts: { ...finding.facts, ...also, rbac: miss.seen }, fix };
  });
}
