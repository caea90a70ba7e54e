import type { Connection, Machines } from '../../sdk/connection.ts';
import { uniqueName } from '../../sdk/scope.ts';
import { hookNames, type ExternalTarget } from '../../config/target.ts';
import type { HealthProbe } from '../../process/health-monitor.ts';
import type { Cluster } from '../cluster.ts';
import { Hooks } from './hooks.ts';
import { externalCapabilities } from './index.ts';

/** Where our drivers keep their state on a node that shares no directory with the others. */
const STATE_DIRECTORY = '/var/lib/seatrial/state';

/** What a platform learns of an external cluster by reading alone. */
export interface ClusterFacts {
  connection: Connection;
  /** Names it to its owner: a context and an address. */
  title: string;
  distribution: string;
  /** Of the nodes in `connection`, as Go names it. */
  architecture: string;
  /** What the results should say of how it was checked, such as the nodes that were left out. */
  settings: string[];
  /** Where the first node's kubelet says that its root directory is. */
  kubeletDirectory?: string | undefined;
  healthProbes: HealthProbe[];
  /** Reads the version again. */
  version(): Promise<string>;
  close?(): Promise<void>;
}

export interface ConnectOptions {
  target: ExternalTarget;
  /** The fields of the connection that do not depend on the platform. */
  common: Pick<Connection, 'run' | 'sharedDirectory' | 'capabilities' | 'missingHooks'>;
  /** A private folder, which outlasts the cluster's disposal. */
  directory: string;
  signal: AbortSignal;
  /** Holds Nomad's token and TLS settings. */
  environment: NodeJS.ProcessEnv;
}

export interface ExternalCluster
  extends Cluster, Pick<ClusterFacts, 'title' | 'distribution' | 'architecture' | 'kubeletDirectory'> {
  hooks: Hooks;
  directory: string;
}

async function readFacts(options: ConnectOptions): Promise<ClusterFacts> {
  const { address } = options.target;
  if (address.platform === 'nomad') return (await import('./nomad.ts')).connectToNomad(address, options);
  return (await import('./kubernetes.ts')).connectToKubernetes(address, options);
}

/** For a control: a cluster that seatrial has started, whose machines then take the place of the hooks. */
export interface ControlCluster {
  cluster: Cluster;
  environment: NodeJS.ProcessEnv;
}

/** Changes nothing in the cluster. Disposing of it only ends the connection. */
export async function connectToCluster(
  target: ExternalTarget,
  directory: string,
  signal: AbortSignal,
  started?: ControlCluster,
): Promise<ExternalCluster> {
  const { sharedDirectory } = target;
  const run = uniqueName();
  const capabilities = { ...externalCapabilities(target), ...(started && { exec: true }) };
  const missingHooks = started ? [] : hookNames.filter((name) => !target.hooks[name]);
  const common = { run, capabilities, missingHooks, sharedDirectory: `${sharedDirectory ?? STATE_DIRECTORY}/${run}` };
  const found = await readFacts({
    // The storage that a control names is deployed by the run, so it is not there yet.
    target: started ? { ...target, ownStorage: [] } : target,
    common,
    directory,
    signal,
    environment: started?.environment ?? process.env,
  });
  const hooks = new Hooks(target, signal);
  const machines: Machines = started?.cluster ?? hooks;
  return {
    ...found,
    hooks,
    directory,
    images: [],
    exec: (node, command, input) => machines.exec(node, command, input),
    restartAgent: (node) => machines.restartAgent(node),
    rebootNode: (node) => machines.rebootNode(node),
    addNode: () => machines.addNode(),
    removeAddedNodes: () => machines.removeAddedNodes(),
    prepareRejoin: (node) => machines.prepareRejoin(node),
    rejoinNode: (node) => machines.rejoinNode(node),
    rotateCertificates: () => machines.rotateCertificates(),
    stopNode: (node) => machines.stopNode(node),
    resumeNode: (node) => machines.resumeNode(node),
    agentLog: (node) => machines.agentLog(node),
    loadImages: (images, nodes) =>
      started?.cluster.loadImages(images, nodes) ??
      Promise.reject(new Error('Images reach an external cluster by a registry or a hook.')),
    upgrade: target.hooks.upgrade && (() => hooks.run('upgrade', []).then(() => found.version())),
    async [Symbol.asyncDispose]() {
      await found.close?.();
    },
  };
}
