import { z } from 'zod';
import type { Target } from '../config/target.ts';
import { together } from '../engine/command.ts';
import { atMostEvery, messageOf, waitFor } from '../engine/waiting.ts';
import type { Image } from '../images/image.ts';
import { httpProbe, supervised } from './machines.ts';
import { assertNodesRun, startNode } from './node-container.ts';
import { sharedDirectory, type Site, type Started, type SiteNode } from './site.ts';

const apiPort = 4646;

const commands = {
  ...supervised,
  agentHealth: httpProbe(`http://127.0.0.1:${apiPort}/v1/agent/health?type=client`),
  loadImages: ['docker', 'load', '--quiet'],
};

const settings = [
  'ACLs are on.',
  'The Docker driver allows privileged tasks and volumes, and collects no images or dangling containers.',
  "Each node's Docker daemon has no bridge and no iptables rules.",
  'The cloud, Consul and Vault fingerprinters and the update check are off.',
  'cpu_total_compute is 16000.',
];

export function nomadFiles(target: Target, node: SiteNode): Record<string, string> {
  const daemon = { bridge: 'none', iptables: false, ...(node.role === 'worker' ? target.dockerConfig : {}) };
  // Nomad merges the folder's files in the order of their names, and the image's own is 00.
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

export function unreadyClients(expected: string[], nodes: z.infer<typeof nodesSchema>): string | undefined {
  const problems = expected.flatMap((name) => {
    const node = nodes.find(({ Name }) => Name === name);
    if (node?.Status !== 'ready') return [`${name} is ${node?.Status ?? 'not registered'}`];
    const driver = node.Drivers?.['docker'];
    return driver?.Healthy ? [] : [`the Docker driver of ${name} is not healthy (${driver?.HealthDescription})`];
  });
  return problems.length === 0 ? undefined : problems.join('; ');
}

export async function startNomad(site: Site, target: Target, image: Image): Promise<Started> {
  const { signal } = site;
  const start = (node: SiteNode, args: string[]): Promise<void> =>
    startNode(site, node, { image, command: args, files: nomadFiles(target, node), apiPort });
  await together(
    site.nodes.map((node) =>
      node.role === 'worker'
        ? start(node, [`-servers=${site.controlPlane.container}:4647`, ...target.args.agent])
        : start(node, ['-dev', ...target.args.server]),
    ),
  );

  const address = `http://127.0.0.1:${await site.reach(apiPort)}`;
  let token = '';
  let version = '';
  async function ask(method: string, path: string): Promise<unknown> {
    const headers = { 'X-Nomad-Token': token };
    const response = await fetch(`${address}/v1/${path}`, { method, headers, signal: AbortSignal.timeout(20_000) });
    if (!response.ok) throw new Error(`${method} /v1/${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }
  async function look(): Promise<string | undefined> {
    token ||= z.object({ SecretID: z.string() }).parse(await ask('POST', 'acl/bootstrap')).SecretID;
    const clients = nodesSchema.parse(await ask('GET', 'nodes'));
    version = clients[0]?.Version ?? '';
    return unreadyClients(
      site.nodes.map(({ name }) => name),
      clients,
    );
  }
  const checkNodes = atMostEvery(3, () => assertNodesRun(site));
  await waitFor("Nomad's clients to be ready", { seconds: 180, signal }, async () => {
    await checkNodes();
    return look().catch(messageOf);
  });

  const nodes = site.nodes.map(({ name, role }) => ({ name, role }));
  const connection = { platform: 'nomad' as const, version, nodes, sharedDirectory, address, token };
  return { connection, plan: site.plan(commands), settings };
}
