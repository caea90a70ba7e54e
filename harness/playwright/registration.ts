import { expect, test as base } from '@playwright/test';
import pLimit from 'p-limit';
import { fixturesFor, type MakeFixtures } from './fixtures.ts';
import { areaOf, type Check } from '../sdk/check.ts';
import { setDebugLog } from '../process/debug-log.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { readAssignment } from './input.ts';
import { connectToCommand } from './channel.ts';
import { attributeSoftFailures } from './soft-assertions.ts';
import { CheckRunner } from './check-runner.ts';
import { loadChecks } from './load-checks.ts';

const assignment = readAssignment();
const command = connectToCommand(assignment.socket);
setTimeouts(assignment.timeouts);
setDebugLog(command.log);

const test = base.extend<{ runner: CheckRunner }, { makeFixtures: MakeFixtures }>({
  makeFixtures: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => use(await fixturesFor({ ...assignment, machines: command.machines })),
    { scope: 'worker' },
  ],
  runner: async ({ makeFixtures }, use, info) => {
    attributeSoftFailures(info);
    await using runner = new CheckRunner({ assignment, makeFixtures, command, expect });
    await use(runner);
  },
});

/** One Playwright test, with a concurrent step and a result for each check. */
function register(title: string, checks: Check[]): void {
  if (checks.length === 0) return;
  test(title, async ({ runner }) => {
    const limit = pLimit(assignment.concurrency ?? Infinity);
    await limit.map(checks, (check) => test.step(check.id, () => runner.run(check), { location: check.location }));
  });
}

const builtIn = new Set(await loadChecks([]));
const assigned = (await loadChecks(assignment.suites)).filter(({ id }) => assignment.checks.includes(id));
const peaceful = assigned.filter(({ disruptive }) => !disruptive);
const own = peaceful.filter((check) => !builtIn.has(check));

// One worker runs these in turn. Another would cost seconds of CPU and a second set of watches, and a step costs nothing.
register(
  'built-in checks',
  peaceful.filter((check) => builtIn.has(check)),
);
// Apart, so that a user's check that takes its process down takes only its own area along.
for (const area of new Set(own.map(({ id }) => areaOf(id)))) {
  register(
    area,
    own.filter(({ id }) => areaOf(id) === area),
  );
}
for (const check of assigned.filter(({ disruptive }) => disruptive)) register(check.id, [check]);
