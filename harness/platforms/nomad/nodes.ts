import type { Nodes } from '../../sdk/nodes.ts';
import { commonNodes } from '../node-command.ts';
import { together } from '../../process/command.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import { POLLING, type NomadCluster } from './cluster.ts';
import { changeClient, drain, purgeClient } from './drain.ts';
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
  const { api, connection, machines } = cluster;
  async function isBack(node: string): Promise<void> {
    await clientIsReady(cluster, scope, node);
    const drivers = cluster.deployment.drivers.filter((one) => one.nodes.includes(node));
    await together(drivers.map((driver) => new RunningPlugin(cluster, scope, driver).replaceAfterReboot(node)));
  }
  return {
    ...commonNodes(cluster),
    async restartAgent(node) {
      if (connection.nodes.some(({ name, role }) => name === node && role === 'control-plane')) {
        skip(`${node} is also a server, and seatrial restarts only clients: a dev agent would lose its state.`);
      }
      await machines.restartAgent(node);
      await clientIsReady(cluster, scope, node);
    },
    async reboot(node) {
      await machines.rebootNode(node);
      await isBack(node);
    },
    drain: (node) => drain(cluster, scope, node).then(() => []),
    async add() {
      scope.defer(async () => {
        const clients = await Promise.all((await machines.removeAddedNodes()).map((name) => api.findClient(name)));
        for (const client of clients) if (client) await purgeClient(api, client.ID);
      });
      const node = await machines.addNode();
      scope.attach(`agent-${node}.log`, () => machines.agentLog(node));
      await clientIsReady(cluster, scope, node);
      const hasDocker = async (): Promise<unknown> =>
        (await api.client(node)).Drivers?.['docker']?.Healthy || notYet('its Docker driver is not healthy');
      await scope.waitFor(`the client ${node} to take tasks`, hasDocker, POLLING);
      return node;
    },
    async rejoin(node) {
      await machines.prepareRejoin(node);
      const { ID } = await api.client(node);
      // Changes nothing, and shows before the wiping that the token may change clients.
      await changeClient(api, { method: 'PUT', path: `node/${ID}/eligibility`, body: { Eligibility: 'eligible' } });
      await machines.rejoinNode(node);
      // Only now: a client that runs would register again.
      await purgeClient(api, ID);
      await isBack(node);
    },
    async stop(node) {
      scope.defer(() => machines.resumeNode(node));
      await machines.stopNode(node);
    },
    lacks: () => Promise.resolve('Nomad has no feature of Kubernetes'),
    declareOutOfService: () => unsupported('Nomad has no way to mark a node as out of service.'),
  };
}
