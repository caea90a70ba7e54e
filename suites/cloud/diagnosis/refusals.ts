import {
  accountIn,
  allows,
  isSubject,
  refusalFinding,
  requestIn,
  requestText,
  withoutGeneratedNames,
} from '../../../harness/sdk/index.ts';
import type { Finding, RefusedRequest, RoleBinding } from '../../../harness/sdk/index.ts';
import { accountActor, REVIEWS, type Requirement } from './needs.ts';

/** What the API server's message says about a refusal. Only an authorizer's names the request. */
export interface CloudRefusal {
  message: string;
  resource: string | undefined;
  name: string | undefined;
  request: RefusedRequest | undefined;
  /** The request was not made: an access review gave the answer. */
  foreseen?: boolean;
}

/** What a piece of a cloud controller's work asks of the API server. */
export interface Work {
  /** As `requestText` writes them. */
  requests: string[];
  /** The accounts that it acts as, with per-controller credentials. */
  accounts?: string[];
  /** A controller that does not lead does it too, so a refused lease is not what stops it. */
  needsNoLease?: boolean;
}

export const STARTING: Work = {
  requests: [
    'get configmaps',
    'get serviceaccounts',
    'create serviceaccounts',
    ...['get', 'create', 'update'].map((verb) => `${verb} leases.coordination.k8s.io`),
  ],
};

export const CHECKING_CALLERS: Work = { requests: REVIEWS };

export const SERVING_METRICS: Work = { requests: ['get configmaps'], needsNoLease: true };

const OBJECT = /^([a-z]+)[\w.]*(?: "([^"]*)")? is forbidden/;

export function parseRefusal(message: string): CloudRefusal {
  const [, object, name] = OBJECT.exec(message) ?? [];
  const request = requestIn(message);
  return { message, resource: request?.resource ?? object, name, request };
}

export function foreseenRefusal({ who, permission, declared }: Requirement): CloudRefusal {
  const { name, ...request } = permission;
  const message = `An access review denies it.${declared ? " It is among the provider's own needs." : ''}`;
  return { message, name, resource: request.resource, request: { ...request, user: who.user }, foreseen: true };
}

export function stops({ request, resource, name }: CloudRefusal, work: Work): boolean {
  if (!request) return work.requests.some((text) => text.split(/[ ./]/)[1] === resource);
  const text = requestText(request);
  if (text === 'create serviceaccounts/token') return work.accounts?.some((account) => account === name) ?? false;
  return work.requests.includes(text);
}

/** Whether the work cannot be done, because of this refusal itself or because the controller never gets to it. */
export function holdsUp(refusal: CloudRefusal, work: Work): boolean {
  return stops(refusal, work) || (stops(refusal, STARTING) && !(work.needsNoLease && refusal.resource === 'leases'));
}

/** An authorizer's refusal that no access review agrees with may be that of an API server which learnt of a role late. */
export function isConfirmed({ request }: CloudRefusal, denied: Requirement[]): boolean {
  return !request || denied.some(({ permission }) => requestText(permission) === requestText(request));
}

/** The library asks whether kube-system exists, and carries on whatever the answer. */
export function matters(refusal: CloudRefusal, offersMetrics: boolean): boolean {
  if (refusal.request && requestText(refusal.request) === 'get namespaces') return false;
  return offersMetrics || !stops(refusal, CHECKING_CALLERS);
}

/** A binding that seems meant for the request: it names a namesake of the account, or a role that is not there. */
function misdirected(
  { user, ...permission }: RefusedRequest,
  name: string | undefined,
  bindings: RoleBinding[],
): string | undefined {
  const { namespace, name: account } = accountIn(user) ?? {};
  const who = account === undefined ? { user, groups: [] } : accountActor(account, namespace);
  const titleOf = (binding: RoleBinding): string =>
    `${binding.namespace === undefined ? 'Cluster' : ''}RoleBinding ${binding.name}`;
  const own = bindings.filter(({ subjects }) => subjects.some((subject) => isSubject(subject, who)));
  for (const binding of bindings.filter((one) => !own.includes(one) && allows(one, { ...permission, name }))) {
    const namesake = binding.subjects.find((subject) => subject.name === account);
    if (!namesake) continue;
    const where = namesake.namespace ? ` in the namespace ${namesake.namespace}` : '';
    return `${titleOf(binding)} grants this to the ${namesake.kind} ${account}${where}, but the account is in ${namespace}`;
  }
  const empty = own.find(({ rules }) => rules.length === 0);
  if (!empty) return undefined;
  const where = empty.role.kind === 'Role' ? ` in the namespace ${empty.namespace}` : '';
  return `${titleOf(empty)} names the ${empty.role.kind} ${empty.role.name}${where}, for which no rule is shipped or built in`;
}

/** A token for any account in kube-system is the whole cluster, so rules for these must name their objects. */
const GRANTED_BY_NAME = new Set(['serviceaccounts', 'configmaps', 'secrets']);

/** One finding for each request, however many objects it was refused on. Of several with one key, the first is kept. */
export function cloudFindings(refusals: CloudRefusal[], bindings: RoleBinding[], effect: string): Finding[] {
  const findings = refusals.map(({ message, request, name, foreseen }): Finding => {
    if (!request) {
      return {
        key: `refused: ${withoutGeneratedNames(message)}`,
        summary: `${effect}: the API server refused a request of the cloud controller.`,
        facts: { answer: message },
        fix: 'The answer names no missing permission: look for the admission plugin or policy that gave it.',
      };
    }
    const text = requestText(request);
    const names = refusals.flatMap((other) =>
      other.request && requestText(other.request) === text && GRANTED_BY_NAME.has(request.resource)
        ? (other.name ?? [])
        : [],
    );
    const resourceNames = names.length > 0 ? [...new Set(names)].toSorted() : undefined;
    const refusal = { ...request, resourceNames, message, groups: [], count: 1, spanMs: 0, byAdmission: false };
    const finding = refusalFinding(refusal, effect);
    const binding = misdirected(request, name, bindings);
    const answer = foreseen ? 'access review' : '403';
    return { ...finding, facts: { ...finding.facts, request: `${text} (${answer})`, ...(binding && { binding }) } };
  });
  return findings.filter((one, index) => findings.findIndex(({ key }) => key === one.key) === index);
}
