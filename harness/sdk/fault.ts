import type { Fixtures } from './fixtures.ts';
import type { Deployment } from './deployment.ts';
import type { DistributionName, Target } from '../config/target.ts';

/** A change to a healthy target. Nothing that it makes through its fixtures is removed. */
export interface Change {
  /** Changes the cluster's specification, before it starts. */
  target?: (target: Target) => Target;
  /** Changes what seatrial deploys. It holds only what the selected checks need. Workloads run on `node`. */
  deployment?: (deployment: Deployment, node: string) => Deployment;
  /** Acts on the running cluster, before anything is deployed. Returns when its effect is in force. */
  apply?: (fixtures: Fixtures) => Promise<void>;
  /** Acts on the cluster as the last step of its upgrade: what the new release brings along. */
  upgraded?: (fixtures: Fixtures) => Promise<void>;
}

/** Checks that have no verdict with a fault or control, and the reason that they must give. */
export interface Exception {
  /** Globs. */
  checks: string[];
  outcome: 'skipped' | 'unsupported';
  reason: RegExp;
}

export interface Fault extends Change {
  id: string;
  /** What is wrong, in a sentence. */
  title: string;
  /** The address of the report of someone shipping it. */
  report?: string;
  /** It changes only seatrial's own fixtures: it shows that a check can fail, not that a distribution could. */
  selfTest?: boolean;
  /** Where it can be made. `prove` takes the first. */
  distributions: [DistributionName, ...DistributionName[]];
  /** Globs of the checks that pass on the healthy target and fail with the fault. No other check may fail. */
  breaks: string[];
  /** The messages of those checks, together, must match each of these. */
  names: RegExp[];
  /** The key of each of their findings must match one of these: any other is an unrelated cause. */
  causes: RegExp[];
  /** Other checks that its set-up leaves with no verdict. */
  exceptions?: Exception[];
  /** The same set-up done right. The checks must then pass with this, in place of the plain healthy target. */
  control?: Change;
}
