// For tests: runs one check on stubs of its fixtures, and decides its outcome as a run would.
import { observationOf } from '../harness/playwright/observation.ts';
import type { Observation } from '../harness/report/results.ts';
import { decideOutcome } from '../harness/run/outcome.ts';
import { platformOf } from '../harness/sdk/check.ts';
import type { Fixtures } from '../harness/sdk/index.ts';
import { allChecks } from '../suites/index.ts';

/** It is the only selected check. `version` is the cluster's, for known bugs. */
export async function resultOf(id: string, stubs: Partial<Fixtures>, version = '99.0.0'): Promise<Observation> {
  const check = allChecks.find((one) => one.id === id);
  if (!check) throw new Error(`There is no check ${id}.`);
  const given: Partial<Fixtures> = {
    advise: () => {},
    once: (observe) => observe(fixtures),
    selected: (other) => other === id,
    ...stubs,
  };
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- A test gives only what its check uses.
  const fixtures = given as Fixtures;
  try {
    return { outcome: 'passed', message: await check.run(fixtures) };
  } catch (thrown) {
    const release = { platform: platformOf(check) ?? 'kubernetes', version };
    return decideOutcome(check, observationOf(check, thrown), { release });
  }
}

/** The outcome, and then the key of each finding. */
export async function outcomeAndKeys(...args: Parameters<typeof resultOf>): Promise<string[]> {
  const { outcome, findings = [] } = await resultOf(...args);
  return [outcome, ...findings.map(({ key }) => key)];
}

/** The key of the first finding, or else the outcome. */
export async function endingOf(...args: Parameters<typeof resultOf>): Promise<string> {
  const { outcome, findings } = await resultOf(...args);
  return findings?.[0]?.key ?? outcome;
}
