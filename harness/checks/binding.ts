import type { Connection, Machines } from './connection.ts';
import type { Deployment } from './deployment.ts';
import type { PlatformFixtures } from './fixtures.ts';
import type { Scope } from './scope.ts';

/** A running cluster, and what seatrial puts into it. */
export interface Site<C extends Connection = Connection> {
  connection: C;
  machines: Machines;
  deployment: Deployment;
}

/** A platform's fixtures for one scope. Making them does no work: only using them does. */
export type Binding = (scope: Scope) => Partial<PlatformFixtures>;
