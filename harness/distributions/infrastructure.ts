import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type Dockerode from 'dockerode';
import type { Capabilities, Connection, ClusterNode } from '../sdk/connection.ts';
import type { Target } from '../config/target.ts';
import { callEngine, ifAbsent } from '../containers/api.ts';
import { Container } from '../containers/container.ts';
import { together } from '../process/command.ts';
import type { Engine } from '../containers/engine.ts';
import type { Image } from '../containers/images/image.ts';
import type { HealthProbe } from '../process/health-monitor.ts';
import type { PortForward } from '../containers/private-engine/port-forward.ts';
import { removeNamed } from '../containers/removal.ts';
import type { Cluster } from './cluster.ts';
import type { NodeAccess } from './machines.ts';

export const sharedDirectory = '/var/lib/seatrial/shared';

const MTU = 'com.docker.network.driver.mtu';

export interface NodeSpec extends ClusterNode {
  container: string;
}

/** What a cluster of any distribution has around its nodes. */
export interface Infrastructure {
  readonly engine: Engine;
  readonly target: Target;
  readonly signal: AbortSignal | undefined;
  /** Aborted with `signal`, and when the cluster is removed. */
  readonly lifetime: AbortSignal;
  /** The part of the connection that does not depend on the platform, or on what the cluster reports. */
  readonly connection: Pick<Connection, 'run' | 'nodes' | 'sharedDirectory' | 'capabilities' | 'rootless'>;
  /** Starts the names of its containers. */
  readonly name: string;
  readonly directory: string;
  readonly network: string;
  /** The volume behind `sharedDirectory`. */
  readonly volume: string;
  /** The first one, if there are several. */
  readonly controlPlane: NodeSpec;
  /** The container by which the API is reached: the control plane, or the load balancer before several. */
  readonly endpoint: string;
  /** The control planes first. */
  readonly nodes: NodeSpec[];
  /** A start adds those that the cluster's verdicts will rest on. */
  readonly healthProbes: HealthProbe[];
  /** Those of the target's `images` that it gives by name. */
  addOnImages: Image[];
  /** The program that installs the target's `charts`. */
  helm: string;
  containerOf(node: NodeSpec): Container;
  /** The port on this machine's loopback that leads to a published port of a container. Default: of `endpoint`. */
  forwardPort(port: number, container?: string): Promise<number>;
  remove(): Promise<void>;
  /** Called where the nodes can take images well before the start has ended. */
  onServing?: (machines: NodeAccess) => void;
}

/** What the start of one distribution gives. */
export type StartedCluster = Pick<Cluster, 'connection' | 'settings' | 'notReady' | 'brokenNetwork' | 'addOns'> & {
  machines: NodeAccess;
  /** With `upgradeFrom`: upgrades in place, and gives the version that the cluster then reports. */
  upgrade?: () => Promise<string>;
};

/** The node of that number among those of its role. Its container has the name that kind would give it. */
export function nodeSpec(cluster: string, role: NodeSpec['role'], number: number): NodeSpec {
  const name = role === 'control-plane' && number === 1 ? role : `${role}-${number}`;
  return { name, role, container: `${cluster}-${role}${number === 1 ? '' : number}` };
}

export function nodeSpecs(cluster: string, workers: number, controlPlanes = 1): [NodeSpec, ...NodeSpec[]] {
  const numbered = (role: NodeSpec['role'], length: number): NodeSpec[] =>
    Array.from({ length }, (_, index) => nodeSpec(cluster, role, index + 1));
  const further = numbered('control-plane', controlPlanes).slice(1);
  return [nodeSpec(cluster, 'control-plane', 1), ...further, ...numbered('worker', workers)];
}

export async function createInfrastructure(
  engine: Engine,
  target: Target,
  capabilities: Capabilities,
  signal: AbortSignal | undefined,
): Promise<Infrastructure> {
  const name = `${engine.runName}-${randomBytes(3).toString('hex')}`;
  const named = (container: string): Container => new Container({ address: engine.address, signal }, container);
  const nodes = nodeSpecs(name, target.workers, target.controlPlanes);
  const removal = new AbortController();
  const forwards: PortForward[] = [];
  const infra: Infrastructure = {
    engine,
    target,
    signal,
    lifetime: AbortSignal.any([removal.signal, ...(signal ? [signal] : [])]),
    connection: {
      run: 'seatrial',
      nodes: nodes.map(({ name, role }) => ({ name, role })),
      sharedDirectory,
      capabilities,
      rootless: engine.info.rootless,
    },
    name,
    directory: join(engine.workDirectory, name),
    network: `${name}-network`,
    volume: `${name}-shared`,
    controlPlane: nodes[0],
    endpoint: target.controlPlanes > 1 ? `${name}-api` : nodes[0].container,
    nodes,
    healthProbes: [],
    addOnImages: [],
    helm: 'helm',
    containerOf: (node) => named(node.container),
    async forwardPort(port, container = infra.endpoint) {
      const forward = await engine.forwardPort(await named(container).publishedPort(port));
      forwards.push(forward);
      return forward.port;
    },
    async remove() {
      removal.abort(new Error('The cluster has been removed.'));
      for (const forward of forwards.splice(0)) forward.close();
      await removeNamed(engine.address, `${name}-`);
      await rm(infra.directory, { recursive: true, force: true });
    },
  };
  signal?.throwIfAborted();
  await mkdir(infra.directory);
  // Not broken off at the signal: what appears after the removal would stay.
  async function create(api: Dockerode): Promise<void> {
    // A new network does not inherit it, and under a VPN large packets would be lost.
    const mtu = (await api.getNetwork('bridge').inspect().catch(ifAbsent))?.Options?.[MTU];
    const network = { Name: infra.network, Driver: 'bridge', Options: mtu === undefined ? undefined : { [MTU]: mtu } };
    await together([api.createNetwork(network), api.createVolume({ Name: infra.volume })]);
  }
  await callEngine({ address: engine.address }, `create the network and the volume of ${name}`, create, 'engineStart');
  return infra;
}
