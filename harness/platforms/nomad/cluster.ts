import type { ClusterContext } from '../../sdk/cluster-context.ts';
import type { Machines, NomadConnection } from '../../sdk/connection.ts';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import type { Scope } from '../../sdk/scope.ts';
import type { Volume } from '../../sdk/volumes.ts';
import { outOfService, pluginPath, pluginSchema, type Client, type Plugin } from './objects.ts';
import type { Provider } from './volume-spec.ts';
import type { TimeoutName } from '../../process/timeouts.ts';
import { Api } from './api.ts';

/** What is known of a volume or a snapshot. Nomad forgets the first when it is deleted, and never knows the second. */
export interface Created {
  /** The plugin's id for it. */
  handle: string;
  /** What it was made with. Its `bytes` are the size that it has. */
  provider: Provider;
}

/** One for each process, shared by its checks. */
export interface NomadCluster extends ClusterContext<NomadConnection> {
  api: Api;
  /** The machines for a diagnosis, which dozens of slow waits ask for at once: an answer is shared, and may be old. */
  cachedMachines: Machines;
  /** Begins the name of all that the run makes. Volumes and tokens can carry no other mark. */
  prefix: string;
  /** The node for each volume of the user's plugins, by its name. */
  volumeNodes: Map<string, string>;
  /** By name. */
  created: Map<string, Created>;
  /** Whether a client's Docker daemon remaps users, where that has been looked into. */
  remapping: Map<string, boolean>;
  /** The id of each job that was stopped, with its volumes. */
  stopped: Map<string, Volume[]>;
}

const ANSWER_LASTS_MS = 5000;

function withCachedCommands(machines: Machines): Machines {
  const answers = new Map<string, ReturnType<Machines['exec']>>();
  const exec: Machines['exec'] = (...question) => {
    const key = JSON.stringify(question);
    const forget = (): void => void setTimeout(() => answers.delete(key), ANSWER_LASTS_MS).unref();
    const answer = answers.get(key) ?? machines.exec(...question).finally(forget);
    answers.set(key, answer);
    return answer;
  };
  return { ...machines, exec };
}

export function openCluster(context: ClusterContext<NomadConnection>): NomadCluster {
  const prefix = context.connection.run;
  const [api, cachedMachines] = [new Api(context.connection), withCachedCommands(context.machines)];
  return {
    ...context,
    api,
    cachedMachines,
    prefix,
    volumeNodes: new Map(),
    created: new Map(),
    remapping: new Map(),
    stopped: new Map(),
  };
}

export function newName({ prefix }: NomadCluster, scope: Scope): string {
  return scope.nextName().replace(/^seatrial/, prefix);
}

/** Where a job with these volumes runs unless it is told otherwise. */
export function nodeFor({ volumeNodes, connection }: NomadCluster, volumes: Volume[]): string {
  return volumes.map(({ name }) => volumeNodes.get(name)).find(Boolean) ?? inOrderOfUse(connection.nodes).first;
}

export function created(cluster: NomadCluster, name: string): Created {
  const found = cluster.created.get(name);
  if (found === undefined) throw new Error(`${name} was not made by the fixture volumes, or has been deleted.`);
  return found;
}

export async function readPlugin({ api }: NomadCluster, id: string): Promise<Plugin> {
  const plugin = await api.find(pluginPath(id), pluginSchema);
  if (!plugin) throw new Error(`Nomad has no CSI plugin "${id}".`);
  return plugin;
}

export async function clientsInService({ api, connection }: NomadCluster): Promise<Client[]> {
  const listed = await Promise.all(connection.nodes.map(({ name }) => api.findClient(name)));
  const clients = listed.flatMap((client) => (client && outOfService(client) === undefined ? client : []));
  if (clients.length === 0) throw new Error('None of the clients that the run chose is still in service.');
  return clients;
}

export function isOwn({ request }: Volume): boolean {
  return request.own !== undefined;
}

/** The limit of a wait that involves these volumes. */
export function limitFor(volumes: Volume[]): TimeoutName {
  return volumes.some(isOwn) ? 'volume' : 'wait';
}

/** Others may drain or remove a client of a shared cluster. What needed it then has no verdict. */
export async function requireInService({ api, connection }: NomadCluster, nodes: string[]): Promise<void> {
  if (connection.capabilities.exclusive) return;
  for (const node of new Set(nodes)) {
    const state = outOfService(await api.findClient(node));
    if (state !== undefined) throw new Error(`The client ${node} is ${state}, and was in service when the run began.`);
  }
}

/** Nomad's objects cannot be watched one by one without a connection each, so waits poll. */
export const POLLING = { intervalMs: 250 };
