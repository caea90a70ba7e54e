import { check, failOn, Failure, skip, type Finding } from '../../harness/sdk/index.ts';
import type { Kubelet } from '../node-auth/diagnosis/kubelet-requests.ts';
import { beforeTheUpgrade, theUpgrade, upgradeCluster } from './versions.ts';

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

export const nodesKeepTheirIdentity = check(
  {
    id: 'upgrade/nodes-keep-their-identity',
    title: 'After an upgrade, every kubelet is who it was, and is still served',
    why: 'A release that changes credentials or bindings cuts off the nodes that the last one had joined.',
    fix: "Keep the kubelets' certificates, and the Node authorizer, across the upgrade.",
    reference: 'https://github.com/kubernetes/kops/issues/3551',
    needs: ['upgrade', 'kubernetes'],
  },
  async (fixtures) => {
    const { kubelets } = fixtures;
    const before = await beforeTheUpgrade(kubelets.ready().then(() => kubelets.identities()));
    async function stillServed(): Promise<Kubelet[]> {
      const after = await kubelets.nextHeartbeats(before);
      await kubelets.ready();
      return after;
    }

    // An upgrade never ends if the new release refuses its kubelets, and that is a verdict.
    const versions = await upgradeCluster(fixtures).catch(async (error: unknown) => {
      await stillServed().catch((cause: unknown) => (cause instanceof Failure ? Promise.reject(cause) : undefined));
      throw error;
    });

    const after = await stillServed();
    failOn(
      before.flatMap((kubelet) =>
        change(
          kubelet,
          after.find(({ node }) => node === kubelet.node),
        ),
      ),
    );
    const unknown = [...before, ...after].find(({ groupsUnknown }) => groupsUnknown);
    if (unknown)
      skip(`The groups of the kubelet of ${unknown.node} show only in the audit log. Give the hook \`auditLog\`.`);
    return `Before and after ${theUpgrade(versions)}, heartbeats came from ${after.map(({ user }) => user).join(', ')}.`;
  },
);
