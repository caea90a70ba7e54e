import type { Finding } from '../../../harness/sdk/index.ts';
import type { Kubelet } from './kubelet-requests.ts';

const described = ({ user, groups, groupsUnknown }: Kubelet): string =>
  groupsUnknown ? user : `${user}, in ${[...groups].sort().join(', ')}`;

/** `event` goes on from "Since". */
export function identityChanges(earlier: Kubelet[], later: Kubelet[], event: string): Finding[] {
  return earlier.flatMap((before) => {
    const after = later.find(({ node }) => node === before.node);
    if (after === undefined) throw new Error(`The kubelet of ${before.node} was not seen after ${event}.`);
    const unknown = before.groupsUnknown === true || after.groupsUnknown === true;
    if (unknown ? after.user === before.user : described(after) === described(before)) return [];
    const how = after.user === before.user ? 'other groups' : after.user.replace(/^system:node:.*/, 'system:node:*');
    const change = after.user === before.user ? 'is in other groups' : `authenticates as ${after.user}`;
    return {
      key: `kubelet-identity-changed: ${how}`,
      summary: `Since ${event}, the kubelet of ${before.node} ${change}.`,
      facts: { who: described(after), before: described(before) },
    };
  });
}
