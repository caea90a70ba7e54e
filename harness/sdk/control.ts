import type { DistributionName } from '../config/target.ts';
import type { Fixtures } from './fixtures.ts';
import type { Change, Exception } from './fault.ts';

/** Another way into a cluster, such as a proxy before its API. */
export interface Route {
  /** What takes the place of the cluster's own. */
  connection?: { kubeconfig?: string; address?: string };
  /** What it did to the run's requests, in sentences for the results. */
  describe(): string[];
  close?(): Promise<void>;
}

/** What a run with a control left in its results. */
export interface ControlRun {
  settings: string[];
  checks: { id: string; message: string; durationMs: number; advice?: string[] | undefined }[];
}

/** An unusual cluster that is healthy. It shows that the checks do not fail what they should not. */
export interface Control extends Change {
  id: string;
  /** What is unusual, in a sentence. */
  title: string;
  /** Where it can be made. `prove` takes the first. */
  distributions: [DistributionName, ...DistributionName[]];
  /**
   * Set to check it as a user checks a disposable cluster that seatrial did not start: with no audit log, and with the
   * removal of all that the run made. `route` gives the way in. `directory` is private, and outlasts the run.
   */
  external?: { route?: (fixtures: Fixtures, directory: string) => Route | Promise<Route> };
  /** Every other check must have the outcome that it has on the plain target. */
  exceptions?: Exception[];
  /** Whether the run met what is unusual. Not needed where `apply` returns only once that is in force. */
  tookEffect?: (run: ControlRun) => boolean;
}
