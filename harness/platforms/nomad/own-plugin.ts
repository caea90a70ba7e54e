import { notYet, type NotYet } from '../../process/waiting.ts';
import type { Scope, Diagnosis } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import { controllersCan, outOfService, pluginSchema, type Plugin } from './objects.ts';
import { absentInstances, unhealthyPlugin } from './diagnosis/stalls.ts';
import { pluginPath } from './plugin.ts';
import { POLLING, type NomadCluster } from './cluster.ts';

/** Where a volume of the user's plugin can be used. */
export interface VolumePlacement {
  node: string;
  /** The node's zone or rack, in the plugin's terms. */
  topology: Record<string, string>;
}

/** Waits until the user's plugin can make a volume and serve it on one of the run's nodes. It is only read. */
export async function placementOf(cluster: NomadCluster, scope: Scope, id: string): Promise<VolumePlacement> {
  const { api, connection } = cluster;
  scope.attach(`plugin-${encodeURIComponent(id)}.json`, () => api.dump(pluginPath(id)));
  const listed = await Promise.all(connection.nodes.map(({ name }) => api.findClient(name)));
  const clients = listed.flatMap((client) => (client && outOfService(client) === undefined ? client : []));
  if (clients.length === 0) throw new Error('None of the clients that the run chose is still in service.');
  const read = async (): Promise<Plugin> => {
    const plugin = await api.find(pluginPath(id), pluginSchema);
    if (!plugin) throw new Error(`Nomad has no CSI plugin "${id}".`);
    return plugin;
  };
  const look = async (): Promise<VolumePlacement | NotYet> => {
    const plugin = await read();
    const [controllers, nodes] = [Object.values(plugin.Controllers), Object.values(plugin.Nodes)];
    const controlled = controllers.some(({ Healthy }) => Healthy);
    const nodesOnly = controllers.length === 0 && plugin.ControllersExpected === 0 && !plugin.ControllerRequired;
    if (nodesOnly || (controlled && !controllersCan(plugin, 'SupportsCreateDelete'))) {
      unsupported('it declares that it makes no volumes, and seatrial uses none that exists.');
    }
    const client = clients.find(({ ID }) => plugin.Nodes[ID]?.Healthy);
    if (client && controlled) {
      return { node: client.Name, topology: plugin.Nodes[client.ID]?.NodeInfo?.AccessibleTopology?.Segments ?? {} };
    }
    if (nodes.some(({ Healthy }) => Healthy) && !clients.some(({ ID }) => ID in plugin.Nodes)) {
      skip('it runs only on nodes that were left out.');
    }
    return notYet(`${controlled ? 'a' : 'no'} healthy controller, and ${client ? 'a' : 'no'} healthy node`);
  };
  const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
    const plugin = await read();
    // Only the instances that the volume waits for can be its cause.
    const blocking = (instances: Plugin['Nodes']): Plugin['Nodes'] =>
      Object.values(instances).some(({ Healthy }) => Healthy) ? {} : instances;
    const onOurs = Object.entries(plugin.Nodes).filter(([client]) => clients.some(({ ID }) => ID === client));
    const needed = { Controllers: blocking(plugin.Controllers), Nodes: blocking(Object.fromEntries(onOurs)) };
    return [...unhealthyPlugin({ ...plugin, ...needed }, waitedMs), ...absentInstances(plugin, waitedMs)];
  };
  const options = { intervalMs: 2 * POLLING.intervalMs, limit: 'volume', diagnose } as const;
  return scope.waitFor(`the plugin ${id} to be healthy`, look, options);
}
