import type { Identity } from '../checks/grants.ts';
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

/** A refusal by the authorizers that an event or a line of a log quotes. Those have no groups, count or time. */
export function refusalIn(text: string): Refusal | undefined {
  const message = text.replaceAll(/\\+"/g, '"');
  const found = FORBIDDEN.exec(message);
  if (!found) return undefined;
  const [, user = '', verb = '', resource = '', subresource, apiGroup = '', namespace] = found;
  const request = { user, verb, apiGroup, resource, subresource, namespace };
  return { ...request, groups: [], count: 1, spanMs: 0, message: message.slice(found.index), byAdmission: false };
}
