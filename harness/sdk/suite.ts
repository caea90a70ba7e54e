import type { Check } from './check.ts';
import type { Platform } from './connection.ts';
import type { Control } from './control.ts';
import type { Fault } from './fault.ts';
import type { FixtureDefinitions } from './fixtures.ts';

/** All that belongs to one area. */
export interface Suite {
  checks: Check[];
  /** Every check on the platform is given these, also those of other suites and the user's own. */
  fixtures?: Partial<Record<Platform, FixtureDefinitions>>;
  faults: Fault[];
  controls?: Control[];
}
