import type { Finding } from './finding.ts';
import type { Report, Step } from './probe.ts';
import type { Volume } from './volumes.ts';

export interface Mount {
  volume: Volume;
  readOnly?: boolean;
  subPath?: string;
}

export interface WorkloadRequest {
  /** By the name that the steps' paths begin with. */
  mounts: Record<string, Volume | Mount>;
  /** By the name that their results go by. They run in order. */
  steps: Record<string, Step>;
  /** Default: `nodes.first`. */
  node?: string;
  /** The uid, which is also the primary gid. Default: root. */
  user?: number;
  /** Left out where the platform has no such thing: see `Workloads.hasFsGroup`. */
  fsGroup?: number;
  fsGroupChangePolicy?: 'Always' | 'OnRootMismatch';
  supplementalGroups?: number[];
  /** For `submit`. Kubernetes starts such a workload again after its node's reboot, and Nomad stops it in a drain. */
  isService?: boolean;
}

/** A workload that holds its volumes, and runs its steps only when it is told to finish. */
export interface Workload {
  /** Waits until it runs with its volumes mounted. */
  running(): Promise<void>;
  /** Waits until it runs (undefined), or until the platform says why it may not have its volumes. */
  refusal(): Promise<string | undefined>;
  /** Lets it run its steps and end, and removes it. */
  finish(): Promise<Report>;
  /** Removes it without waiting for its node. */
  abandon(): Promise<void>;
}

export interface Workloads {
  /** Whether the platform has a means of its own to hand a volume to a workload's group. */
  readonly hasFsGroup: boolean;
  /** Runs the steps in a new workload, and removes it. */
  run(request: WorkloadRequest): Promise<Report>;
  submit(request: WorkloadRequest): Promise<Workload>;
}

export function mountOf(mount: Volume | Mount): Mount {
  return 'volume' in mount ? mount : { volume: mount };
}

/** The key with which `finish` fails when the workload had not lasted until then. */
export const WORKLOAD_WAS_STOPPED = 'workload-was-stopped';

export function workloadWasStopped(seen: string): Finding {
  const summary = 'A workload that held a volume was stopped, and nobody had asked for that.';
  return { key: WORKLOAD_WAS_STOPPED, summary, facts: { seen } };
}
