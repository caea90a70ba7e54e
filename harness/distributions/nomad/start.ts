import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { NomadAgent } from '../../platforms/nomad/agent.ts';
import { describeAnswer, type Request } from '../../platforms/nomad/request.ts';
import { skip } from '../../sdk/verdict.ts';
import type { Target } from '../../config/target.ts';
import { together } from '../../process/command.ts';
import { atMostEvery, notYetAfter, notYetIf, waitFor, type Pending } from '../../process/waiting.ts';
import type { Image } from '../../containers/images/image.ts';
import { nomadProgram } from './image.ts';
import { loadAddOnImages } from '../add-on-images.ts';
import { runJobs } from './jobs.ts';
import type { NodeImages } from '../distribution.ts';
import { HOLD_FILE, httpProbe, machinesOf, supervised, type AddMachine } from '../machines.ts';
import { startLoadBalancer, startNode, type StartedNode } from '../node-container.ts';
import { awaitInNode } from '../node-wait.ts';
import { crashLoop } from '../node-trouble.ts';
import { swapPrograms } from '../program-swap.ts';
import type { Infrastructure, NodeSpec, StartedCluster } from '../infrastructure.ts';

const apiPort = 4646;

const commands = {
  ...supervised,
  agentHealth: httpProbe(`http://127.0.0.1:${apiPort}/v1/agent/health?type=client`),
  loadImages: ['docker', 'load', '--quiet'],
};

const settings = [
  'ACLs are on.',
  'Each client has a host_volume named seatrial.',
  'The Docker driver allows privileged tasks and volumes, and collects no images or dangling containers.',
  "Each node's Docker daemon has no bridge and no iptables rules.",
  'The cloud, Consul and Vault fingerprinters and the update check are off.',
  'cpu_total_compute is 16000.',
  'Nomad and Docker run with GOGC=400.',
];

function nomadFiles(target: Target): Record<string, string> {
  const daemon = { bridge: 'none', iptables: false };
  // Nomad merges the folder's files in the order of their names, and the image's own begin with 0.
  const configs = target.agentConfig.map((config, index) => [
    `/etc/nomad.d/${index + 100}.json`,
    JSON.stringify(config),
  ]);
  return { '/etc/docker/daemon.json': JSON.stringify(daemon), ...Object.fromEntries(configs), ...target.files };
}

const nodesSchema = z.array(
  z.object({
    Name: z.string(),
    Status: z.string(),
    Version: z.string(),
    Drivers: z.record(z.string(), z.object({ Healthy: z.boolean(), HealthDescription: z.string() })).nullable(),
  }),
);

const agentSchema = z.object({ member: z.object({ Tags: z.object({ build: z.string() }) }) });

/** With `version`, a client is ready only once it has registered as that. */
export function unreadyClients(
  expected: Pick<NodeSpec, 'name'>[],
  nodes: z.infer<typeof nodesSchema>,
  version?: string,
): string | undefined {
  const problems = expected.flatMap(({ name }) => {
    const node = nodes.find(({ Name }) => Name === name);
    if (node?.Status !== 'ready') return [`${name} is ${node?.Status ?? 'not registered'}`];
    if (version !== undefined && node.Version !== version) return [`${name} runs ${node.Version}, not ${version}`];
    const driver = node.Drivers?.['docker'];
    return driver?.Healthy ? [] : [`the Docker driver of ${name} is not healthy (${driver?.HealthDescription})`];
  });
  return problems.length === 0 ? undefined : problems.join('; ');
}

/** The waits of a start ask again by themselves, and sooner than the client would. */
const POLL = { limit: 'health', repeatable: false } as const;

/** Returns the management token, or none where the target has turned ACLs off. The checks judge that. */
export async function bootstrap(agent: NomadAgent, secret: string, signal?: AbortSignal): Promise<string> {
  // Nomad bootstraps once. With a secret of our choice, an answer that is lost does not lose the token.
  const request: Request = { method: 'PUT', path: 'acl/bootstrap', body: { BootstrapSecret: secret }, ...POLL };
  const answer = await agent.send(request, '', signal);
  if (answer.status === 200) return z.object({ SecretID: z.string() }).parse(JSON.parse(answer.text)).SecretID;
  if (answer.text.includes('bootstrap already done')) return secret;
  if (answer.text.includes('ACL support disabled')) return '';
  throw new Error(`Nomad answered ${describeAnswer(request, answer)}`);
}

export async function startNomad(
  infra: Infrastructure,
  { start: image, upgrade: next, loadBalancer }: NodeImages,
): Promise<StartedCluster> {
  const { signal, controlPlane, target } = infra;
  const serverNodes = infra.nodes.filter(({ role }) => role === 'control-plane');
  let current = image;
  const start = (node: NodeSpec, command: string[], more: Record<string, string> = {}): Promise<StartedNode> =>
    startNode(infra, node, { image: current, command, files: { ...nomadFiles(target), ...more }, apiPort });
  function waitOn<T>(nodes: NodeSpec[], what: string, look: () => Promise<T>): Promise<Exclude<T, Pending>> {
    const lookForCrashes = atMostEvery(3, () => crashLoop(infra, nodes));
    return waitFor(
      what,
      async () => {
        const crash = await lookForCrashes();
        if (crash !== undefined) throw new Error(crash);
        return look().catch(notYetAfter);
      },
      { limit: 'clusterStart', signal, intervalMs: 100 },
    );
  }

  const peers = loadBalancer ? [`-retry-join=${controlPlane.container}`, '-retry-interval=1s'] : [];
  // A dev agent starts sooner, and forgets everything when it restarts.
  const mode = next || loadBalancer ? ['-server', `-bootstrap-expect=${serverNodes.length}`, ...peers] : ['-dev'];
  const servers = await together(serverNodes.map((node) => start(node, [...mode, ...target.args.server])));
  if (loadBalancer) await startLoadBalancer(infra, loadBalancer, apiPort, (host) => `http://${host}/v1/agent/self`);
  const address = `http://127.0.0.1:${await infra.forwardPort(apiPort)}`;
  const agent = new NomadAgent({ address, token: '' });
  const secret = randomUUID();
  const token = await waitOn(serverNodes, "Nomad's first token", () => bootstrap(agent, secret, signal));

  async function read(path: string, options: Partial<Request> = {}): Promise<unknown> {
    const request: Request = { method: 'GET', path, ...options };
    const answer = await agent.send(request, token, signal);
    if (answer.status !== 200) throw new Error(`Nomad answered ${describeAnswer(request, answer)}`);
    return JSON.parse(answer.text);
  }
  const serverVersion = async (): Promise<string> => agentSchema.parse(await read('agent/self')).member.Tags.build;
  const waitForClients = (nodes: NodeSpec[], upgraded = false): Promise<true> =>
    waitOn(nodes, "Nomad's clients to be ready", async () => {
      const listed = nodesSchema.parse(await read('nodes', POLL));
      return notYetIf(unreadyClients(nodes, listed, upgraded ? await serverVersion() : undefined));
    });
  // A client that comes before the server has its signing key is refused, and then waits 15 to 30 seconds.
  await waitForClients(serverNodes);
  const join = [`-servers=${serverNodes.map(({ container }) => `${container}:4647`).join()}`, ...target.args.agent];
  const workers = await together(infra.nodes.slice(servers.length).map((node) => start(node, join)));
  await waitForClients(infra.nodes);

  const add: AddMachine = async (node, loadImages) => {
    await start(node, join, { [HOLD_FILE]: '' });
    await awaitInNode(infra, node, `the Docker daemon of ${node.name}`, ['docker', 'version']);
    await loadImages(commands.loadImages);
    await infra.containerOf(node).output(['rm', HOLD_FILE]);
  };
  const machines = machinesOf(infra, commands, {
    machineLike: async () => add,
    rotateCertificates: async () => skip('A Nomad cluster that seatrial starts has no TLS certificates.'),
  });
  await loadAddOnImages(infra, machines);
  const addOns = await runJobs(infra, agent, token);
  async function upgradeTo(newer: Image): Promise<string> {
    for (const node of [...servers, ...workers]) {
      await swapPrograms(infra, node, newer, nomadProgram);
      await machines.restartAgent(node.name);
      await waitForClients([node], true);
    }
    current = newer;
    return serverVersion();
  }

  const version = await serverVersion();
  const connection = { ...infra.connection, platform: 'nomad' as const, version, address, token };
  return { connection, machines, settings, addOns, upgrade: next && (() => upgradeTo(next)) };
}
