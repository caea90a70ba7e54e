import { limitMs } from '../../process/timeouts.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import type { Scope, Diagnosis } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import { controllersCan, hasEnded, type Client, type Plugin } from './objects.ts';
import { diagnoseTask, failureOf, lacksItsSocket } from './diagnosis/plugin-failures.ts';
import { absentInstances, describeAllocations, unhealthyPlugin } from './diagnosis/stalls.ts';
import { keepPluginEvidence, logOf, provides, tasksOf, type PluginTask } from './plugin-tasks.ts';
import { clientsInService, POLLING, readPlugin, type NomadCluster } from './cluster.ts';
import { remapsUsers } from './user-remapping.ts';

/** Where a volume of the user's plugin can be used. */
export interface VolumePlacement {
  node: string;
  /** The node's zone or rack, in the plugin's terms. */
  topology: Record<string, string>;
}

const WAITING = { intervalMs: 2 * POLLING.intervalMs, limit: 'volume' } as const;

const isHealthy = (instances: Plugin['Nodes']): boolean => Object.values(instances).some(({ Healthy }) => Healthy);

function instancesOn({ Nodes }: Plugin, clients: Client[]): Plugin['Nodes'] {
  return Object.fromEntries(Object.entries(Nodes).filter(([client]) => clients.some(({ ID }) => ID === client)));
}

function nodeTasksOn(tasks: PluginTask[], clients: Client[]): PluginTask[] {
  return tasks.filter((task) => provides(task, 'node') && clients.some(({ ID }) => ID === task.allocation.NodeID));
}

/** A plugin that the user runs. Only `restart` changes anything of it. */
export class OwnPlugin {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;
  readonly #id: string;

  constructor(cluster: NomadCluster, scope: Scope, id: string) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#id = id;
  }

  /** Waits until it can make a volume and serve it on one of the run's nodes. */
  async placement(): Promise<VolumePlacement> {
    const { api, connection, machines } = this.#cluster;
    const nodes = connection.nodes.map(({ name }) => name);
    keepPluginEvidence(api, this.#scope, this.#id, nodes);
    for (const node of nodes) this.#scope.attach(`agent-${node}.log`, () => machines.agentLog(node));
    const clients = await clientsInService(this.#cluster);
    const look = async (): Promise<VolumePlacement | NotYet> => {
      const plugin = await this.#read();
      const controlled = isHealthy(plugin.Controllers);
      const controllers = [plugin.Controllers, ...Object.values(plugin.ControllerJobs)].flatMap(Object.keys);
      const nodesOnly = controllers.length === 0 && plugin.ControllersExpected === 0 && !plugin.ControllerRequired;
      if (nodesOnly || (controlled && !controllersCan(plugin, 'SupportsCreateDelete'))) {
        unsupported('it declares that it makes no volumes, and seatrial does not use existing volumes.');
      }
      const client = clients.find(({ ID }) => plugin.Nodes[ID]?.Healthy);
      if (client && controlled) {
        return { node: client.Name, topology: plugin.Nodes[client.ID]?.NodeInfo?.AccessibleTopology?.Segments ?? {} };
      }
      const isElsewhere = isHealthy(plugin.Nodes) && !clients.some(({ ID }) => ID in plugin.Nodes);
      if (isElsewhere && nodeTasksOn(await tasksOf(api, this.#id, plugin), clients).length === 0) {
        skip('it runs only on nodes that were left out.');
      }
      return notYet(`${controlled ? 'a' : 'no'} healthy controller, and ${client ? 'a' : 'no'} healthy node`);
    };
    const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
      const failures = await this.failures(clients);
      if (failures.length > 0) return failures;
      const plugin = await this.#read();
      // Only the instances that the volume waits for can be its cause.
      const blocking = (instances: Plugin['Nodes']): Plugin['Nodes'] => (isHealthy(instances) ? {} : instances);
      const needed = { Controllers: blocking(plugin.Controllers), Nodes: blocking(instancesOn(plugin, clients)) };
      return [...unhealthyPlugin({ ...plugin, ...needed }, waitedMs), ...absentInstances(plugin, waitedMs)];
    };
    return this.#scope.waitFor(`the plugin ${this.#id} to be healthy`, look, { ...WAITING, diagnose });
  }

  /** Also waits a while for node tasks that are still starting. Otherwise it would serve other nodes in each run. */
  async rolledOut(): Promise<void> {
    await this.placement();
    const clients = await clientsInService(this.#cluster);
    const start = performance.now();
    const look = async (): Promise<true | NotYet> => {
      const plugin = await this.#read();
      if (clients.every(({ ID }) => plugin.Nodes[ID]?.Healthy)) return true;
      const starting = nodeTasksOn(await tasksOf(this.#cluster.api, this.#id, plugin), clients)
        .filter((task) => !failureOf(task))
        .map(({ allocation }) => allocation)
        .filter((one) => !hasEnded(one) && !plugin.Nodes[one.NodeID]?.Healthy);
      const isOver = performance.now() - start >= limitMs('nomadFingerprint');
      return starting.length === 0 || isOver || notYet(describeAllocations(starting));
    };
    await this.#scope.waitFor(`the node tasks of the plugin ${this.#id} to start`, look, WAITING);
  }

  /** Why none of its controllers runs, or none of its node tasks on these clients. */
  async failures(clients: Client[]): Promise<Diagnosis[]> {
    const plugin = await this.#read();
    const tasks = await tasksOf(this.#cluster.api, this.#id, plugin);
    const parts = [
      isHealthy(plugin.Controllers) ? [] : tasks.filter((task) => provides(task, 'controller')),
      isHealthy(instancesOn(plugin, clients)) ? [] : nodeTasksOn(tasks, clients),
    ];
    const failed = new Set(parts.flatMap((part) => (part.every((task) => failureOf(task)) ? part.slice(0, 1) : [])));
    const diagnoses = (await Promise.all([...failed].map((task) => this.#diagnose(task)))).flat();
    return [...new Map(diagnoses.map((one) => [one.finding.key, one])).values()];
  }

  /** Restarts its node task in place. A new allocation of a service could land on another client. */
  async restart(node: string): Promise<void> {
    const { api } = this.#cluster;
    const client = await api.client(node);
    const find = async (): Promise<{ task?: PluginTask; restarts: number; runs: boolean }> => {
      const plugin = await this.#read();
      const [task] = nodeTasksOn(await tasksOf(api, this.#id, plugin), [client]);
      const state = task?.allocation.TaskStates[task.spec.Name];
      const runs = state?.State === 'running' && plugin.Nodes[client.ID]?.Healthy === true;
      return { task, restarts: state?.Restarts ?? 0, runs };
    };
    const { task, restarts } = await find();
    if (!task) skip(`the token sees no task of the plugin ${this.#id} on ${node}.`);
    const { allocation, namespace, spec } = task;
    const path = `client/allocation/${allocation.ID}/restart`;
    await api.require({ method: 'PUT', path, query: { namespace }, body: { TaskName: spec.Name }, repeatable: false });
    const look = async (): Promise<true | NotYet> => {
      const now = await find();
      const isNew = now.restarts > restarts || now.task?.allocation.ID !== allocation.ID;
      return (isNew && now.runs) || notYet(describeAllocations(now.task ? [now.task.allocation] : []));
    };
    const diagnose = (): Promise<Diagnosis[]> => this.failures([client]);
    await this.#scope.waitFor(`the plugin ${this.#id} on ${node} to run again`, look, { ...WAITING, diagnose });
  }

  #read(): Promise<Plugin> {
    return readPlugin(this.#cluster, this.#id);
  }

  async #diagnose(task: PluginTask): Promise<Diagnosis[]> {
    const event = failureOf(task);
    if (!event) return [];
    const log = await logOf(this.#cluster.api, task);
    const node = task.allocation.NodeName;
    const mayLook = lacksItsSocket(task, log) && this.#cluster.connection.nodes.some(({ name }) => name === node);
    const clientRemaps = mayLook && (await remapsUsers(this.#cluster, this.#scope, node));
    return [diagnoseTask({ task, event, log, clientRemaps })];
  }
}
