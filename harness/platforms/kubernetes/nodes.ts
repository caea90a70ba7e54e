import type { V1Node, V1Pod } from '@kubernetes/client-node';
import semver from 'semver';
import type { Nodes } from '../../sdk/nodes.ts';
import { commonNodes } from '../node-command.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { isServed } from './access/answer.ts';
import { RawClient } from './access/raw-client.ts';
import type { KubernetesCluster } from './cluster.ts';
import { drain } from './drain.ts';
import { OUT_OF_SERVICE_KEY } from './placement.ts';
import { setTaint } from './taints.ts';

const NODE = { apiVersion: 'v1', kind: 'Node' };

export function nodes(cluster: KubernetesCluster, scope: Scope): Nodes {
  const { api, connection, machines } = cluster;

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

  async function untilReady(name: string): Promise<void> {
    const look = async (): Promise<unknown> => {
      const node = await api.get<V1Node>({ ...NODE, name });
      const ready = node?.status?.conditions?.find(({ type }) => type === 'Ready');
      if (ready?.status !== 'True')
        return notYet(node ? (ready?.message ?? 'it has reported nothing') : 'no such Node');
      return (await lastHeartbeat(name)) !== undefined || notYet('it has no lease');
    };
    await scope.waitFor(`${name} to be ready`, look, { intervalMs: 250 });
  }

  /**
   * Kubernetes removes a deleted Node's pods after about a minute. A machine that is back sooner would start them again,
   * and then unmount their volumes in the old one's place.
   */
  async function removeOwnPods(node: string): Promise<void> {
    const where = { apiVersion: 'v1', kind: 'Pod', namespace: cluster.namespace };
    const pods = await api.list<V1Pod>({ ...where, fields: `spec.nodeName=${node}` });
    const lose = ({ metadata }: V1Pod): Promise<void> =>
      api.remove({ ...where, name: metadata?.name ?? '' }, { gracePeriodSeconds: 0 });
    await Promise.all(pods.map(lose));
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
      await untilReady(node);
    },

    drain: (node) => drain(cluster, scope, node),

    async add() {
      scope.defer(async () => {
        for (const name of await machines.removeAddedNodes()) await api.remove({ ...NODE, name });
      });
      const node = await machines.addNode();
      scope.attach(`agent-${node}.log`, () => machines.agentLog(node));
      await untilReady(node);
      return node;
    },

    async rejoin(name) {
      await machines.prepareRejoin(name);
      // A kubelet that runs does not register again. kubeadm and k3s both refuse a name that is taken.
      await api.remove({ ...NODE, name });
      await scope.waitFor(`the Node ${name} to be deleted`, async () => {
        const left = await api.get<V1Node>({ ...NODE, name });
        return !left || notYet(`it has the finalizers ${left.metadata?.finalizers?.join(', ')}`);
      });
      await machines.rejoinNode(name);
      await removeOwnPods(name);
      await untilReady(name);
    },

    async stop(node) {
      await machines.stopNode(node);
      scope.defer(() => machines.resumeNode(node));
    },

    async declareOutOfService(node) {
      scope.defer(() => setTaint(api, node, OUT_OF_SERVICE_KEY, undefined));
      // The controller ignores the value. It lets the next run find what a killed one left.
      await setTaint(api, node, OUT_OF_SERVICE_KEY, { value: connection.run, effect: 'NoExecute' });
    },
  };
}
