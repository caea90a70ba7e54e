import { check, failOn, Failure, skip } from '../../harness/sdk/index.ts';
import { identityChanges } from '../node-auth/diagnosis/identity-change.ts';
import type { Kubelet } from '../node-auth/diagnosis/kubelet-requests.ts';
import { beforeTheUpgrade, theUpgrade, upgradeCluster } from './versions.ts';

export const nodesKeepTheirIdentity = check(
  {
    id: 'upgrade/nodes-keep-their-identity',
    title: 'After an upgrade, every kubelet keeps its identity, and the API server still accepts it',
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
    failOn(identityChanges(before, after, 'the upgrade'));
    const unknown = [...before, ...after].find(({ groupsUnknown }) => groupsUnknown);
    if (unknown)
      skip(`The groups of the kubelet of ${unknown.node} show only in the audit log. Give the hook \`auditLog\`.`);
    return `Before and after ${theUpgrade(versions)}, heartbeats came from ${after.map(({ user }) => user).join(', ')}.`;
  },
);
