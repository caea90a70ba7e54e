import type { V1Node, V1Taint } from '@kubernetes/client-node';
import type { Nodes } from '../../sdk/nodes.ts';
import { commonNodes } from '../node-command.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { featureLacks } from './features.ts';
import type { KubernetesCluster } from './cluster.ts';

const OUT_OF_SERVICE: V1Taint = {
  key: 'node.kubernetes.io/out-of-service',
  effect: 'NoExecute',
};

export function nodes(cluster: KubernetesCluster, scope: Scope): Nodes {
  const { api, connection, machines } = cluster;
  async function changeTaints(name: string, change: (taints: V1Taint[]) => V1Taint[]): Promise<void> {
    const taints = change((await api.read<V1Node>(`/api/v1/nodes/${name}`)).spec?.taints ?? []);
    await api.merge({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec: { taints } });
  }

  async function lastHeartbeat(name: string): Promise<string | undefined> {
    const metadata = { namespace: 'kube-node-lease', name };
    const lease = await api.get({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata });
    return lease?.metadata?.resourceVersion;
  }

  return {
    ...commonNodes(cluster),
    lacks: featureLacks(cluster),

    async restartAgent(node) {
      const before = await lastHeartbeat(node);
      await machines.restartAgent(node);
      await scope.waitFor(
        `the kubelet of ${node} to come back`,
        async () => (await lastHeartbeat(node)) !== before || notYet('it has not renewed its lease'),
        { intervalMs: 250 },
      );
    },

    async stop(node) {
      await machines.stopNode(node);
      scope.defer(() => machines.resumeNode(node));
    },

    async declareOutOfService(node) {
      scope.defer(() => changeTaints(node, (taints) => taints.filter(({ key }) => key !== OUT_OF_SERVICE.key)));
      // The controller ignores the value. It lets the next run find what a killed one left.
      await changeTaints(node, (taints) => [...taints, { ...OUT_OF_SERVICE, value: connection.run }]);
    },
  };
}
