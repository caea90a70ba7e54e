import { failOn, Failure, skip, type Finding, type Kubelet } from '../../harness/sdk/index.ts';
import { step, type Crossing, type Versions } from './versions.ts';

const described = ({ user, groups, groupsUnknown }: Kubelet): string =>
  groupsUnknown ? user : `${user}, in ${[...groups].sort().join(', ')}`;

function change(before: Kubelet, after: Kubelet | undefined): Finding[] {
  if (after === undefined) throw new Error(`The kubelet of ${before.node} was not seen after the upgrade.`);
  const unknown = before.groupsUnknown === true || after.groupsUnknown === true;
  if (unknown ? after.user === before.user : described(after) === described(before)) return [];
  const how = after.user === before.user ? 'other groups' : after.user.replace(/^system:node:.*/, 'system:node:*');
  return [
    {
      key: `kubelet-identity-changed: ${how}`,
      summary: `Since the upgrade, the kubelet of ${before.node} authenticates as someone else.`,
      facts: { who: described(after), before: described(before) },
    },
  ];
}

export const nodeIdentity: Crossing<Versions & { before: Kubelet[]; after: Kubelet[] }> = {
  async observe({ kubelets }, upgrade) {
    await kubelets.ready();
    const before = await kubelets.identities();

    async function stillServed(): Promise<Kubelet[]> {
      const after = await kubelets.nextHeartbeats(before);
      await kubelets.ready();
      return after;
    }

    // An upgrade never ends if the new release refuses its kubelets, and that is a verdict.
    const versions = await upgrade().catch(async (error: unknown) => {
      await stillServed().catch((cause: unknown) => (cause instanceof Failure ? Promise.reject(cause) : undefined));
      throw error;
    });

    return { ...versions, before, after: await stillServed() };
  },
  rows: [
    {
      id: 'upgrade/nodes-keep-their-identity',
      title: 'After an upgrade, every kubelet is who it was, and is still served',
      why: 'A release that changes credentials or bindings cuts off the nodes that the last one had joined.',
      fix: "Keep the kubelets' certificates, and the Node authorizer, across the upgrade.",
      reference: 'https://github.com/kubernetes/kops/issues/3551',
      needs: ['upgrade', 'kubernetes'],
      judge(seen) {
        const now = new Map(seen.after.map((kubelet) => [kubelet.node, kubelet]));
        failOn(seen.before.flatMap((kubelet) => change(kubelet, now.get(kubelet.node))));
        const unknown = [...seen.before, ...seen.after].find(({ groupsUnknown }) => groupsUnknown);
        if (unknown)
          skip(`The groups of the kubelet of ${unknown.node} show only in the audit log. Give the hook \`auditLog\`.`);
        return `Before and after ${step(seen)}, heartbeats came from ${seen.after.map(({ user }) => user).join(', ')}.`;
      },
    },
  ],
};
