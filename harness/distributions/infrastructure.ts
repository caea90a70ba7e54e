import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type Dockerode from 'dockerode';
import type { Capabilities, Connection, ClusterNode } from '../sdk/connection.ts';
import type { Target } from '../config/target.ts';
import { callEngine } from '../containers/api.ts';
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

export interface NodeSpec extends ClusterNode {
  container: string;
}

/** What a cluster of any distribution has around its nodes. */
export interface Infrastructure {
  readonly engine: Engine;
  readonly target: Target;
  readonly signal: AbortSignal | undefined;
  /** The part of the connection that does not depend on the platform, or on what the cluster reports. */
  readonly connection: Pick<Connection, 'run' | 'nodes' | 'sharedDirectory' | 'capabilities'>;
  /** Starts the names of its containers. */
  readonly name: string;
  readonly directory: string;
  readonly network: string;
  /** The volume behind `sharedDirectory`. */
  readonly volume: string;
  readonly controlPlane: NodeSpec;
  /** The control plane first. */
  readonly nodes: NodeSpec[];
  /** A start adds those that the cluster's verdicts will rest on. */
  readonly healthProbes: HealthProbe[];
  /** Those of the target's `images` that it gives by name. */
  addOnImages: Image[];
  /** The program that installs the target's `charts`. */
  helm: string;
  containerOf(node: NodeSpec): Container;
  /** The port on this machine's loopback that leads to a published port of the control plane. */
  forwardPort(port: number): Promise<number>;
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

/** The containers have the names that kind would give them. */
export function nodeSpecs(name: string, workers: number): [NodeSpec, ...NodeSpec[]] {
  const worker = (_: unknown, index: number): NodeSpec => ({
    name: `worker-${index + 1}`,
    role: 'worker',
    container: `${name}-worker${index === 0 ? '' : index + 1}`,
  });
  const controlPlane: NodeSpec = { name: 'control-plane', role: 'control-plane', container: `${name}-control-plane` };
  return [controlPlane, ...Array.from({ length: workers }, worker)];
}

export async function createInfrastructure(
  engine: Engine,
  target: Target,
  capabilities: Capabilities,
  signal: AbortSignal | undefined,
): Promise<Infrastructure> {
  const name = `${engine.runName}-${randomBytes(3).toString('hex')}`;
  const containerOf = (node: NodeSpec): Container => new Container({ address: engine.address, signal }, node.container);
  const nodes = nodeSpecs(name, target.workers);
  const forwards: PortForward[] = [];
  const infra: Infrastructure = {
    engine,
    target,
    signal,
    connection: {
      run: 'seatrial',
      nodes: nodes.map(({ name, role }) => ({ name, role })),
      sharedDirectory,
      capabilities,
    },
    name,
    directory: join(engine.workDirectory, name),
    network: `${name}-network`,
    volume: `${name}-shared`,
    controlPlane: nodes[0],
    nodes,
    healthProbes: [],
    addOnImages: [],
    helm: 'helm',
    containerOf,
    async forwardPort(port) {
      const forward = await engine.forwardPort(await containerOf(nodes[0]).publishedPort(port));
      forwards.push(forward);
      return forward.port;
    },
    async remove() {
      for (const forward of forwards.splice(0)) forward.close();
      await removeNamed(engine.address, `${name}-`);
      await rm(infra.directory, { recursive: true, force: true });
    },
  };
  signal?.throwIfAborted();
  await mkdir(infra.directory);
  // Not broken off at the signal: what appears after the removal would stay.
  const create = (api: Dockerode): Promise<unknown> =>
    together([api.createNetwork({ Name: infra.network, Driver: 'bridge' }), api.createVolume({ Name: infra.volume })]);
  await callEngine({ address: engine.address }, `create the network and the volume of ${name}`, create, 'engineStart');
  return infra;
}
