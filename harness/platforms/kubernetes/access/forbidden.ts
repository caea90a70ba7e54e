import type { Request } from './least-rule.ts';
import type { Refusal } from './refusals.ts';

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
