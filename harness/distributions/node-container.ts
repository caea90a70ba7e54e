import {
  GenericContainer,
  getContainerRuntimeClient,
  Wait,
  type ContainerRuntimeClient,
  type StartedTestContainer,
} from 'testcontainers';
import type { Engine } from '../containers/engine.ts';
import { within } from '../process/waiting.ts';
import type { Image } from '../containers/images/image.ts';
import { sharedDirectory, type Infrastructure, type NodeSpec } from './infrastructure.ts';

/** testcontainers has no setters for these. */
class NodeContainer extends GenericContainer {
  protected override async beforeContainerCreated(): Promise<void> {
    Object.assign(this.hostConfig, {
      CgroupnsMode: 'private',
      // Its default is every address of the machine.
      PortBindings: Object.fromEntries(
        Object.keys(this.createOpts.ExposedPorts ?? {}).map((port) => [port, [{ HostIp: '127.0.0.1', HostPort: '' }]]),
      ),
    });
  }
}

let client: Promise<ContainerRuntimeClient> | undefined;

/** testcontainers chooses its engine once in a process, from the environment. */
async function connect({ address }: Engine): Promise<ContainerRuntimeClient> {
  const wanted = { ...address.env, DOCKER_HOST: address.host, TESTCONTAINERS_HOST_OVERRIDE: '127.0.0.1' };
  const before = { ...process.env };
  Object.assign(process.env, wanted);
  try {
    return await getContainerRuntimeClient();
  } finally {
    for (const name of Object.keys(wanted)) delete process.env[name];
    Object.assign(process.env, before);
  }
}

/** Its own settings file outranks DOCKER_HOST, and from a dead engine it silently moves on to another. */
async function requireSameEngine({ engine, network }: Infrastructure): Promise<void> {
  const { network: networks } = await (client ??= connect(engine));
  await networks
    .getById(network)
    .inspect()
    .catch((cause: unknown) => {
      const advice = 'If ~/.testcontainers.properties sets tc.host, remove that line.';
      throw new Error(`testcontainers does not reach the engine at ${engine.address.host}. ${advice}`, { cause });
    });
}

export interface NodeDefinition {
  image: Image;
  entrypoint?: string[];
  command: string[];
  environment?: Record<string, string>;
  /** Content by absolute path. */
  files: Record<string, string | Buffer>;
  /** Published if this is a control plane. */
  apiPort: number;
}

export interface StartedNode extends NodeSpec {
  started: StartedTestContainer;
}

/** Starts the load balancer of a cluster that has several control planes. `healthUrl` is that of one of them. */
export async function startLoadBalancer(
  infra: Infrastructure,
  { reference }: Image,
  port: number,
  healthUrl: (host: string) => string,
): Promise<void> {
  await within('the engine', { limit: 'engineStart', signal: infra.signal }, requireSameEngine(infra));
  infra.signal?.throwIfAborted();
  const servers = infra.nodes.filter(({ role }) => role === 'control-plane');
  const container = new NodeContainer(reference)
    .withName(infra.endpoint)
    .withNetworkMode(infra.network)
    .withCommand([`:${port}`, ...servers.map((server) => healthUrl(`${server.container}:${port}`))])
    .withExposedPorts(port)
    .withAutoCleanup(false)
    .withWaitStrategy(Wait.forAll([]));
  await within('the engine to start the load balancer', { limit: 'engineStart' }, container.start());
}

/** Returns once the container runs. The caller waits for the cluster, through its API. */
export async function startNode(
  infra: Infrastructure,
  node: NodeSpec,
  definition: NodeDefinition,
): Promise<StartedNode> {
  await within('the engine', { limit: 'engineStart', signal: infra.signal }, requireSameEngine(infra));
  infra.signal?.throwIfAborted();
  const container = new NodeContainer(definition.image.reference)
    .withName(node.container)
    .withHostname(node.name)
    .withNetworkMode(infra.network)
    .withPrivilegedMode()
    .withTmpFs({ '/run': 'exec', '/tmp': 'exec' })
    .withBindMounts([{ source: infra.volume, target: sharedDirectory }])
    .withCommand(definition.command)
    .withEnvironment(definition.environment ?? {})
    .withCopyContentToContainer(Object.entries(definition.files).map(([target, content]) => ({ target, content })))
    .withExposedPorts(...(node.role === 'control-plane' ? [definition.apiPort] : []))
    // The run's record removes the node, as it does kind's. Ryuk would also remove a cluster that is to be kept.
    .withAutoCleanup(false)
    .withWaitStrategy(Wait.forAll([]));
  if (definition.entrypoint !== undefined) container.withEntrypoint(definition.entrypoint);
  // Not broken off at the signal: a container that appears after the removal would stay.
  const started = await within(`the engine to start ${node.name}`, { limit: 'engineStart' }, container.start());
  return { ...node, started };
}
