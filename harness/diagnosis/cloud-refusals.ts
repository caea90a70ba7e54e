import type { V1PolicyRule, RbacV1Subject } from '@kubernetes/client-node';
import type { Finding } from '../checks/finding.ts';
import { withoutGeneratedNames } from '../checks/scope.ts';
import type { Request } from './least-rule.ts';
import { refusalFinding, requestText } from './refusals.ts';

/** What the API server's message says about a refusal. Only an authorizer's names the request. */
export interface CloudRefusal {
  message: string;
  resource: string | undefined;
  name: string | undefined;
  request: Request | undefined;
}

/** One subject of one of an installation's bindings, with the rules that it gets. */
export interface Grant {
  binding: string;
  subject: RbacV1Subject;
  rules: V1PolicyRule[];
}

/** What a piece of a cloud controller's work asks of the API server. */
export interface Work {
  /** As `requestText` writes them. */
  requests: string[];
  /** The accounts that it acts as, with per-controller credentials. */
  accounts?: string[];
}

export const STARTING: Work = {
  requests: [
    'get configmaps',
    'get serviceaccounts',
    'create serviceaccounts',
    ...['get', 'create', 'update'].map((verb) => `${verb} leases.coordination.k8s.io`),
  ],
};

export const CHECKING_CALLERS: Work = {
  requests: ['create tokenreviews.authentication.k8s.io', 'create subjectaccessreviews.authorization.k8s.io'],
};

const OBJECT = /^([a-z]+)[\w.]*(?: "([^"]*)")? is forbidden/;
const REQUEST =
  /User "([^"]+)" cannot (\w+) resource "([^"/]+)(?:\/([^"]+))?" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;

export function parseRefusal(message: string): CloudRefusal {
  const [, object, name] = OBJECT.exec(message) ?? [];
  const [, user, verb, resource, subresource, apiGroup = '', namespace] = REQUEST.exec(message) ?? [];
  const request = user && verb && resource ? { user, verb, apiGroup, resource, subresource, namespace } : undefined;
  return { message, resource: resource ?? object, name, request };
}

export function stops({ request, resource, name }: CloudRefusal, work: Work): boolean {
  if (!request) return work.requests.some((text) => text.split(/[ ./]/)[1] === resource);
  const text = requestText(request);
  if (text === 'create serviceaccounts/token') return work.accounts?.some((account) => account === name) ?? false;
  return work.requests.includes(text);
}

/** The library asks whether kube-system exists, and carries on whatever the answer. */
export function matters(refusal: CloudRefusal, offersMetrics: boolean): boolean {
  if (refusal.request && requestText(refusal.request) === 'get namespaces') return false;
  return offersMetrics || !stops(refusal, CHECKING_CALLERS);
}

function has(list: string[] | undefined, item: string): boolean {
  return list?.some((one) => one === item || one === '*') ?? false;
}

function allows(rule: V1PolicyRule, { verb, apiGroup, resource, subresource }: Request): boolean {
  const full = subresource ? `${resource}/${subresource}` : resource;
  return has(rule.verbs, verb) && has(rule.apiGroups, apiGroup) && has(rule.resources, full);
}

/** A binding that would have allowed the request, had it not named a namesake of the account. */
function misdirected(request: Request, grants: Grant[]): string | undefined {
  const [, namespace, account] = /^system:serviceaccount:([^:]+):(.+)$/.exec(request.user) ?? [];
  const grant = grants.find(
    ({ subject, rules }) =>
      subject.name === account &&
      !(subject.kind === 'ServiceAccount' && subject.namespace === namespace) &&
      rules.some((rule) => allows(rule, request)),
  );
  if (!grant) return undefined;
  const { kind, name, namespace: bound } = grant.subject;
  const where = bound ? ` in the namespace ${bound}` : '';
  return `${grant.binding} grants this to the ${kind} ${name}${where}, but the account is in ${namespace}`;
}

/** A token for any account in kube-system is the whole cluster, so rules for these must name their objects. */
const GRANTED_BY_NAME = new Set(['serviceaccounts', 'configmaps']);

/** One finding for each request, however many objects it was refused on. */
export function cloudFindings(refusals: CloudRefusal[], grants: Grant[], harm: string): Finding[] {
  const findings = refusals.map(({ message, request }): Finding => {
    if (!request) {
      return {
        key: `refused: ${withoutGeneratedNames(message)}`,
        summary: `${harm}: a request that it takes was refused.`,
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
    const finding = refusalFinding(refusal, harm);
    const binding = misdirected(request, grants);
    return { ...finding, facts: { ...finding.facts, request: `${text} (403)`, ...(binding && { binding }) } };
  });
  return [...new Map(findings.map((finding) => [finding.key, finding])).values()];
}
