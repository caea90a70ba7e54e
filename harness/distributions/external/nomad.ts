import { z } from 'zod';
import { NomadAgent, shownAddress, type Endpoint } from '../../platforms/nomad/agent.ts';
import { describeAnswer, isDenial } from '../../platforms/nomad/request.ts';
import type { Address } from '../../config/target.ts';
import { messageOf } from '../../process/errors.ts';
import { chooseClients, describeClientsLeftOut, isInDatacenter, listedClientSchema } from './nomad-client-choice.ts';
import { endpointOf } from './nomad-environment.ts';
import type { ConnectOptions, ClusterFacts } from './connect.ts';

const TLS_FIXES: [RegExp, string][] = [
  [/altnames/, "Set NOMAD_TLS_SERVER_NAME to a name in the agent's certificate."],
  [/self.signed|unable to (verify|get)/, "Set NOMAD_CACERT to the certificate of the cluster's authority."],
  [
    /certificate required|bad certificate|unknown ca/,
    'Set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY to a pair that it trusts.',
  ],
  [/wrong version number|packet length too long/, 'The agent does not speak TLS: begin its address with http://.'],
];

const membersSchema = z.object({ Members: z.array(z.object({ Name: z.string() })) });
const nodeSchema = z.object({ Attributes: z.object({ 'cpu.arch': z.string() }) });
const pluginSchema = z.object({ Nodes: z.record(z.string(), z.object({ Healthy: z.boolean() })).nullish() });

/** `right` is what a policy must grant for it. */
type Read = <T>(path: string, schema: z.ZodType<T>, right: string, query?: Record<string, string>) => Promise<T>;

function reader(endpoint: Endpoint, signal: AbortSignal): Read {
  const agent = new NomadAgent(endpoint);
  const where = shownAddress(endpoint.address);
  return async (path, schema, right, query) => {
    const request = { method: 'GET', path, query, limit: 'connect' } as const;
    const answer = await agent.send(request, endpoint.token, signal).catch((cause: unknown) => {
      const fix = TLS_FIXES.find(([pattern]) => pattern.test(messageOf(cause)))?.[1];
      throw fix ? new Error(`${fix} ${messageOf(cause)}`, { cause }) : cause;
    });
    const exchange = describeAnswer(request, answer);
    if (answer.fromProxy) throw new Error(`A proxy in front of Nomad at ${where} answered ${exchange}`);
    if (isDenial(answer) || answer.text.includes('ACL token')) {
      const who = endpoint.token === '' ? 'NOMAD_TOKEN is not set' : 'NOMAD_TOKEN was refused';
      throw new Error(`${who}, and ${where} asks for a token with ${right} (${exchange}).`);
    }
    if (answer.text.includes('No path to region')) {
      throw new Error(`NOMAD_REGION is ${endpoint.region}, and ${where} knows no such region.`);
    }
    if (answer.status !== 200) throw new Error(`${where} answered ${exchange}`);
    try {
      return schema.parse(JSON.parse(answer.text));
    } catch (cause) {
      throw new Error(`${where} does not answer GET /v1/${path} as Nomad does.`, { cause });
    }
  };
}

function requireAmong(wanted: string, known: string[], kind: string): void {
  if (known.includes(wanted)) return;
  throw new Error(`There is no ${kind} "${wanted}" that the token can see. It sees: ${known.join(', ') || 'none'}.`);
}

/** The ids of the clients on which each of the user's plugins is healthy. */
async function hostsOf(plugins: string[], read: Read): Promise<string[][]> {
  if (plugins.length === 0) return [];
  const right = 'plugin { policy = "read" }';
  const stubs = await read('plugins', z.array(z.object({ ID: z.string() })), right, { type: 'csi' });
  const known = stubs.map(({ ID }) => ID);
  return Promise.all(
    plugins.map(async (id) => {
      requireAmong(id, known, 'CSI plugin');
      const { Nodes } = await read(`plugin/csi/${encodeURIComponent(id)}`, pluginSchema, right);
      return Object.entries(Nodes ?? {}).flatMap(([client, { Healthy }]) => (Healthy ? client : []));
    }),
  );
}

export async function connectToNomad(
  address: Extract<Address, { platform: 'nomad' }>,
  { target, common, signal, environment }: ConnectOptions,
): Promise<ClusterFacts> {
  const endpoint = endpointOf(address, environment);
  const { namespace = '', region } = endpoint;
  const read = reader(endpoint, signal);
  const nodeRight = 'node { policy = "read" }';

  const all = await read('nodes', z.array(listedClientSchema), nodeRight);
  const namespaces = await read('namespaces', z.array(z.object({ Name: z.string() })), 'rights in a namespace');
  const visible = namespaces.map(({ Name }) => Name);
  requireAmong(namespace, visible, 'namespace');
  // It is by this list that the run finds what it has to remove.
  await read('jobs', z.unknown(), `list-jobs in the namespace ${namespace}`, { prefix: 'seatrial-' });
  const { datacenters } = address;
  for (const pattern of datacenters.filter((one) => !all.some((client) => isInDatacenter(client, one)))) {
    requireAmong(pattern, [...new Set(all.map(({ Datacenter }) => Datacenter))], 'datacenter');
  }

  const { Members } = await read('agent/members', membersSchema, nodeRight);
  // A server is listed as name.region.
  const servers = Members.map(({ Name }) => Name.replace(/\.[^.]*$/, ''));
  const pluginHosts = await hostsOf(target.ownStorage, read);
  const { chosen, reasons } = chooseClients(all, { datacenters, pluginHosts, servers });
  const architectures = await Promise.all(
    chosen.map(async ({ ID }) => (await read(`node/${ID}`, nodeSchema, nodeRight)).Attributes['cpu.arch']),
  );
  const [[best], [architecture]] = [chosen, architectures];
  if (!best || architecture === undefined) {
    throw new Error(
      `The cluster has no node to check. ${describeClientsLeftOut(reasons).join(' ') || 'None has registered.'}`,
    );
  }
  const clients = chosen.filter((_, index) => architectures[index] === architecture);
  for (const client of chosen.filter((one) => !clients.includes(one))) reasons.set(client, `not ${architecture}`);

  return {
    connection: {
      platform: 'nomad',
      ...common,
      ...endpoint,
      version: best.Version,
      nodes: clients.map(({ Name }) => ({ name: Name, role: servers.includes(Name) ? 'control-plane' : 'worker' })),
      clientIds: Object.fromEntries(clients.map(({ Name, ID }) => [Name, ID])),
    },
    title: `Nomad at ${shownAddress(address.url)}${region === undefined ? '' : `, region ${region}`}`,
    distribution: 'nomad',
    architecture,
    settings: describeClientsLeftOut(reasons),
    healthProbes: [],
    async version() {
      const listed = await read('nodes', z.array(listedClientSchema), nodeRight, { prefix: best.ID });
      if (!listed[0]) throw new Error(`The client ${best.Name} is gone.`);
      return listed[0].Version;
    },
  };
}
