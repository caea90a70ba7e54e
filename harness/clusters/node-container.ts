import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { tryDocker } from '../engine/client.ts';
import { lastLines } from '../engine/command.ts';
import type { Engine } from '../engine/engine.ts';
import type { Image } from '../images/image.ts';
import { sharedDirectory, type Site, type SiteNode } from './site.ts';

/** testcontainers has no setters for these. */
class NodeContainer extends GenericContainer {
  protected override async beforeContainerCreated(): Promise<void> {
    this.hostConfig = {
      ...this.hostConfig,
      ...{ CgroupnsMode: 'private' },
      // Its default is every address of the machine.
      PortBindings: Object.fromEntries(
        Object.keys(this.createOpts.ExposedPorts ?? {}).map((port) => [port, [{ HostIp: '127.0.0.1', HostPort: '' }]]),
      ),
    };
  }
}

/** testcontainers takes its engine from the environment, once in a process, and moves on silently if that one is dead. */
async function pointTestcontainersAt({ address, isPrivate }: Engine): Promise<void> {
  process.env['DOCKER_HOST'] = address.host;
  process.env['TESTCONTAINERS_HOST_OVERRIDE'] = '127.0.0.1';
  if (isPrivate) delete process.env['DOCKER_TLS_VERIFY'];
  await getContainerRuntimeClient();
}

export interface NodeDefinition {
  image: Image;
  entrypoint?: string[];
  command: string[];
  environment?: Record<string, string>;
  /** Content by absolute path. */
  files: Record<string, string>;
  /** Published if this is the control plane. */
  apiPort: number;
}

/** Returns once the container runs. The caller waits for the cluster, through its API. */
export async function startNode(site: Site, node: SiteNode, definition: NodeDefinition): Promise<void> {
  await pointTestcontainersAt(site.engine);
  site.signal?.throwIfAborted();
  const container = new NodeContainer(definition.image.reference)
    .withName(node.container)
    .withHostname(node.name)
    .withNetworkMode(site.network)
    .withPrivilegedMode()
    .withTmpFs({ '/run': 'exec', '/tmp': 'exec' })
    .withBindMounts([{ source: site.volume, target: sharedDirectory }])
    .withCommand(definition.command)
    .withEnvironment(definition.environment ?? {})
    .withCopyContentToContainer(Object.entries(definition.files).map(([target, content]) => ({ target, content })))
    .withExposedPorts(...(node.role === 'control-plane' ? [definition.apiPort] : []))
    // The run's record removes the node, as it does kind's. Ryuk would also remove a cluster that is to be kept.
    .withAutoCleanup(false)
    .withWaitStrategy(Wait.forAll([]));
  if (definition.entrypoint !== undefined) container.withEntrypoint(definition.entrypoint);
  await container.start();
}

/** Throws if a node has stopped, or if its agent exits as often as it is started. */
export async function assertNodesRun({ engine, signal, nodes }: Site): Promise<void> {
  const client = { address: engine.address, signal };
  for (const { name, container } of nodes) {
    const log = await tryDocker(client, ['exec', container, 'sh', '-c', 'tail -n 300 /var/log/agent.log || true']);
    if (log.exitCode !== 0) {
      const { stdout, stderr } = await tryDocker(client, ['logs', '--tail', '15', container]);
      throw new Error(`The node ${name} has stopped:\n${stdout}${stderr}`);
    }
    const lives = log.stdout.split(/^seatrial: the agent exited.*\n/m);
    if (lives.length > 3) throw new Error(`The agent on ${name} keeps exiting:\n${lastLines(lives.at(-2) ?? '', 8)}`);
  }
}
