import type { Need } from './check.ts';
import type { Connection, Machines } from './connection.ts';
import type { Deployment } from './deployment.ts';
import type { Fixtures } from './fixtures.ts';
import type { Scope } from './scope.ts';

/** A running cluster, and what seatrial puts into it. */
export interface ClusterContext<C extends Connection = Connection> {
  connection: C;
  machines: Machines;
  deployment: Deployment;
}

/** Something that a run made and could not remove. */
export interface Leftover {
  object: string;
  reason: string;
}

/** Puts what the checks need into a cluster, and takes it out of an external one. */
export interface Installer {
  /** What the run will create, in words for the cluster's owner. */
  planned(needs: Set<Need>): string[];
  install(): Promise<void>;
  /** Why the run's objects can no longer be relied on, if they cannot: another run has taken it for dead. */
  loss?(): Promise<string | undefined>;
  /** Removes all that the run made, also what a killed check left. Returns what could not be removed. */
  remove(): Promise<Leftover[]>;
}

/** A platform's fixtures for one scope. Making them does no work: only using them does. */
export type FixtureFactory = (scope: Scope) => Partial<Fixtures>;
