import type { V1Node, V1Taint } from '@kubernetes/client-node';
import semver from 'semver';
import type { Nodes } from '../../sdk/nodes.ts';
import { commonNodes } from '../node-command.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { isServed } from './access/answer.ts';
import { RawClient } from './access/raw-client.ts';
import type { KubernetesCluster } from './cluster.ts';

const OUT_OF_SERVICE: V1Taint = { key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' };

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

  let metrics: Promise<string> | undefined;
  async function readMetrics(): Promise<string> {
    const reply = await new RawClient(api, 'administrator').send('GET', '/metrics');
    if (!isServed(reply)) throw new Error(`Could not read the API server's feature gates: ${reply.message}`);
    return reply.body;
  }

  async function heartbeatAfter(node: string, before: string | undefined): Promise<void> {
    await scope.waitFor(
      `the kubelet of ${node} to come back`,
      async () => (await lastHeartbeat(node)) !== before || notYet('it has not renewed its lease'),
      { intervalMs: 250 },
    );
  }

  return {
    ...commonNodes(cluster),

    async lacks({ gate, since }) {
      if (gate !== undefined) {
        const line = new RegExp(`^kubernetes_feature_enabled\\{name="${gate}".*\\} (\\d)$`, 'm');
        const state = line.exec(await (metrics ??= readMetrics()))?.[1];
        if (state !== undefined) return state === '1' ? undefined : `the feature gate ${gate} is off`;
      }
      const older = semver.satisfies(semver.coerce(connection.version) ?? '', `<${since}`);
      return older ? `Kubernetes changed that in ${since}` : undefined;
    },

    async restartAgent(node) {
      const before = await lastHeartbeat(node);
      await machines.restartAgent(node);
      await heartbeatAfter(node, before);
    },

    async reboot(node) {
      await machines.rebootNode(node);
      // Read only now: the old kubelet may have renewed its lease while the node went down.
      await heartbeatAfter(node, await lastHeartbeat(node));
      await scope.waitFor(`${node} to be ready`, async () => {
        const { status } = await api.read<V1Node>(`/api/v1/nodes/${node}`);
        const ready = status?.conditions?.find(({ type }) => type === 'Ready');
        return ready?.status === 'True' || notYet(ready?.message ?? 'it has reported nothing');
      });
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
