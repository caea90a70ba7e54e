import type { Check } from './check.ts';
import type { Control } from './control.ts';
import type { Fault } from './fault.ts';
import type { FixtureDefinitions } from './fixtures.ts';

/** All that belongs to one area. */
export interface Suite {
  checks: Check[];
  /** Every check is given these, also those of other suites and the user's own. */
  fixtures?: FixtureDefinitions;
  faults: Fault[];
  controls?: Control[];
}
