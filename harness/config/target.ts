export const distributions = ['kind', 'k3s', 'nomad'] as const;
export type Distribution = (typeof distributions)[number];

/** Extra command-line flags for each component, each written `--name=value`. */
export interface ComponentArgs {
  apiServer: string[];
  controllerManager: string[];
  kubelet: string[];
  /** k3s server, or Nomad's dev agent. */
  server: string[];
  /** k3s agent, or Nomad's client. */
  agent: string[];
}

/** A cluster to start. Faults change one of these; the clusters know no fault. */
export interface Target {
  /** Names the results folder and the matrix column: `kind-1.34`. */
  name: string;
  /** As the user wrote it, for the rerun command: `kind@1.34`. */
  written: string;
  distribution: Distribution;
  /** A full version, without a leading "v": `1.34.3`, `1.34.2+k3s1`. */
  version: string;
  workers: number;
  args: ComponentArgs;
  /** Files to put on every node before it starts: content by absolute path. */
  files: Record<string, string>;
  /** kind only: more kubeadm patches, as objects with a `kind`. They are applied after seatrial's own. */
  kubeadmPatches: Record<string, unknown>[];
  /** Nomad only: more configuration for every agent, as JSON documents. */
  agentConfig: Record<string, unknown>[];
  /** Nomad only: Docker daemon settings (daemon.json) for every worker. */
  dockerConfig: Record<string, unknown>;
}
