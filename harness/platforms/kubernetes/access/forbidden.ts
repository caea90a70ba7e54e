import type { Identity } from '../../../../suites/node-auth/fixtures/grants-types.ts';
import type { Kubelet } from '../../../../suites/node-auth/fixtures/kubelets-types.ts';
import type { Request } from './least-rule.ts';
import type { Refusal } from './refusals.ts';

/** The reasons of events that a kubelet reports only once it has mounted all volumes of a pod. */
const AFTER_THE_MOUNTS = [
  'ErrImageNeverPull',
  'FailedCreatePodSandBox',
  'InspectFailed',
  'Failed',
  'Pulling',
  'Pulled',
];

/** CEL for the text that `callerIn` reads. */
export const CALLER_EXPRESSION =
  "'seatrial saw [' + request.userInfo.username + '] in [' + request.userInfo.groups.join('] [') + '].'";

/** Whom the API server took a request for, as far as its answer tells. */
export interface Recognition extends Partial<Identity> {
  status: number;
  /** Why the request was not served. */
  message: string;
}

/** Completes "a request …": `arrived as admin`, or `was answered with 401 Unauthorized`. */
export function recognitionText({ user, status, message }: Recognition): string {
  if (user !== undefined) return `arrived as ${user}`;
  return `was answered with ${status} ${message.replace(/\.$/, '')}`;
}

/** Why requests that impersonate the identity would show nothing about it. Undefined when they do arrive as it. */
export function whyNotImpersonated(wanted: Identity, seen: Recognition): string | undefined {
  const lost = wanted.groups.filter((group) => seen.groups?.includes(group) === false);
  if (seen.user === wanted.user && lost.length === 0) return undefined;
  const what = seen.user === wanted.user ? `arrived without the group ${lost.join(', ')}` : recognitionText(seen);
  return `This check needs impersonation, which does not work with this kubeconfig: a request as ${wanted.user} ${what}.`;
}

/** What the kubelet's events say of a pod whose token an admission rule of ours refuses. */
export function tokenRequestIn(
  node: string,
  events: { reason?: string; message?: string }[],
): Kubelet | 'served' | undefined {
  const said = events.filter(({ reason }) => reason === 'FailedMount').map(({ message = '' }) => message);
  const caller = said.map(callerIn).find(Boolean);
  if (caller) return { node, ...caller };
  // A kubelet under another name may not get as far as admission. A node is refused too, until its pod is known.
  const { user } = said.map(refusalIn).find(Boolean) ?? {};
  if (user !== undefined && user !== `system:node:${node}`) {
    return { node, user, groups: ['system:authenticated'], groupsUnknown: true };
  }
  return events.some(({ reason = '' }) => AFTER_THE_MOUNTS.includes(reason)) ? 'served' : undefined;
}

/** Who was refused by an admission rule of ours, from any text that quotes the refusal. */
export function callerIn(text: string): Identity | undefined {
  // The API server also quotes the expression itself, in which a quote follows the bracket.
  const [, user, groups = ''] = /seatrial saw \[(?!')(.+?)\] in \[(.*?)\]\./.exec(text) ?? [];
  return user === undefined ? undefined : { user, groups: groups.split('] [').filter(Boolean) };
}

const FORBIDDEN =
  /User "([^"]+)" cannot (\w+) resource "([^"/]+)(?:\/([^"]+))?" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;

/** The request that an authorizer's refusal names. */
export function requestIn(message: string): Request | undefined {
  const [found, user = '', verb = '', resource = '', subresource, apiGroup = '', namespace] =
    FORBIDDEN.exec(message) ?? [];
  return found === undefined ? undefined : { user, verb, apiGroup, resource, subresource, namespace };
}

/** A refusal by the authorizers that an event or a line of a log quotes. Those have no groups, count or time. */
export function refusalIn(text: string): Refusal | undefined {
  const unquoted = text.replaceAll(/\\+"/g, '"');
  const request = requestIn(unquoted);
  const message = unquoted.slice(unquoted.search(FORBIDDEN));
  return request && { ...request, groups: [], count: 1, spanMs: 0, message, byAdmission: false };
}
