import type { HookName } from '../config/target.ts';
import type { ClusterNode, CommandResult } from './connection.ts';

/** A behaviour that older releases lack. */
export interface Feature {
  /** The feature gate that switches it, if there is one. */
  gate?: string;
  /** The first release that has it on. It counts only where the API server reports no such gate. */
  since: string;
}

/** A method that takes a hook which an external cluster lacks skips the check, and names the hook. */
export interface Nodes {
  /** Where workloads run unless told otherwise: the first worker. */
  readonly first: string;
  /** Another node. Needs `second-node`. */
  readonly second: string;
  /** Runs a command as root on the node, with `input` as its standard input. It throws only if it cannot run it. */
  exec(node: string, command: string[], input?: string): Promise<CommandResult>;
  /** The same for a command that must succeed. Returns its standard output. */
  run(node: string, command: string[], input?: string): Promise<string>;
  /** The recent log of the kubelet, or of the Nomad agent. */
  agentLog(node: string): Promise<string>;
  /** Restarts the kubelet or the Nomad client, and waits until it is back. */
  restartAgent(node: string): Promise<void>;
  /**
   * Reboots the node, and waits until its kubelet or Nomad client is back. Pods may still be starting. On Nomad,
   * seatrial's plugins are healthy again, and its workloads there have failed, since they are never restarted.
   * A node that seatrial started loses every process and mount at once, and keeps its files and the machine's boot id.
   * Such a control-plane node skips the check: its API's published port, and what it holds in memory, would be lost.
   */
  reboot(node: string): Promise<void>;
  /**
   * Drains the node, and waits until the run's workloads have left it. It takes new ones again when the check ends.
   * Returns a sentence for each pod of somebody else's that may not be evicted.
   */
  drain(node: string): Promise<string[]>;
  /** Has a new worker join, and returns its name once it is ready. It is removed when the check ends. */
  add(): Promise<string>;
  /**
   * Deletes the worker from the cluster, replaces its machine by an empty one, and waits until that has joined under the
   * same name and is ready. The run's workloads on it are lost.
   */
  rejoin(node: string): Promise<void>;
  /** Renews the control plane's certificates, and on Kubernetes rotates the key that signs tokens. Waits for the API. */
  rotateCertificates(): Promise<void>;
  /** Skips the check on an external cluster that lacks the hook. Call it before any work that would then be in vain. */
  requireHook(name: HookName): void;
  /** Always true on a cluster that seatrial started, which needs none. */
  hasHook(name: HookName): boolean;
  /** Kills the node, as far as the cluster can tell. It comes back when the check ends. */
  stop(node: string): Promise<void>;
  /** Tells the cluster that a dead node will not come back. `unsupported` on Nomad. */
  declareOutOfService(node: string): Promise<void>;
  /** For a behaviour that was tried and not seen: why this cluster lacks it. Undefined when it should have it. */
  lacks(feature: Feature): Promise<string | undefined>;
}

/** Node names in the order that checks use them: the first worker, the control plane, the rest. */
export function inOrderOfUse(nodes: ClusterNode[]): { first: string; second: string } {
  const first = nodes.find((node) => node.role === 'worker') ?? nodes[0];
  if (!first) throw new Error('The cluster has no node.');
  const others = nodes.filter((node) => node !== first);
  const second = others.find((node) => node.role === 'control-plane') ?? others[0] ?? first;
  return { first: first.name, second: second.name };
}
