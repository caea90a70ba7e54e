import type { Identity } from '../checks/grants.ts';
import type { Request } from './least-rule.ts';
import type { Refusal } from './refusals.ts';

/** CEL for the text that `callerIn` reads. */
export const CALLER_EXPRESSION =
  "'seatrial saw [' + request.userInfo.username + '] in [' + request.userInfo.groups.join('] [') + '].'";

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
