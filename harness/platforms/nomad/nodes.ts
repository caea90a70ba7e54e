import type { Nodes } from '../../sdk/nodes.ts';
import { commonNodes } from '../node-command.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import { POLLING, type NomadCluster } from './cluster.ts';
import { RunningPlugin } from './plugin.ts';

/** Waits until the client is ready, and the servers can reach it. */
export async function clientIsReady({ api }: NomadCluster, scope: Scope, name: string): Promise<void> {
  const look = async (): Promise<unknown> => {
    const client = await api.findClient(name);
    if (client?.Status !== 'ready') return notYet(client?.Status ?? 'not registered');
    const { status, text } = await api.send({ method: 'GET', path: 'client/stats', query: { node_id: client.ID } });
    return status === 200 || notYet(text);
  };
  await scope.waitFor(`the client ${name} to be ready`, look, POLLING);
}

export function nodes(cluster: NomadCluster, scope: Scope): Nodes {
  const { connection, machines } = cluster;
  return {
    ...commonNodes(cluster),
    async restartAgent(node) {
      if (connection.nodes.some(({ name, role }) => name === node && role === 'control-plane')) {
        skip(`${node} is also a server. As a dev agent, it would keep no state over a restart.`);
      }
      await machines.restartAgent(node);
      await clientIsReady(cluster, scope, node);
    },
    async reboot(node) {
      await machines.rebootNode(node);
      await clientIsReady(cluster, scope, node);
      for (const driver of cluster.deployment.drivers.filter((one) => one.nodes.includes(node))) {
        await new RunningPlugin(cluster, scope, driver).replaceAfterReboot(node);
      }
    },
    async stop(node) {
      scope.defer(() => machines.resumeNode(node));
      await machines.stopNode(node);
    },
    lacks: () => Promise.resolve('Nomad has no feature of Kubernetes'),
    declareOutOfService: () => unsupported('Nomad has no mark for a node that will not come back.'),
  };
}
