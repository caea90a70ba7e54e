import { expect, test as base } from '@playwright/test';
import type { Check } from '../sdk/check.ts';
import { setDebugLog } from '../process/debug-log.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { connectToCommand } from './channel.ts';
import { CheckRunner } from './check-runner.ts';
import type { MakeFixtures } from './fixtures.ts';
import { readInput } from './input.ts';
import { attributeSoftFailures } from './soft-assertions.ts';
import { runSteps } from './steps.ts';
import type { TestGroup } from './test-plan.ts';
import { printThroughPipes, sendHeartbeats } from './workers.ts';

const input = readInput();
const command = connectToCommand(input.socket);
setTimeouts(input.timeouts);
setDebugLog(command.log);
printThroughPipes();

/** Playwright gives tests with different worker fixtures different workers, so each call gets its own. */
function register({ isEarly, isBuiltIn, tests }: TestGroup): void {
  const test = base.extend<{ runner: CheckRunner }, { checks: Check[]; makeFixtures: MakeFixtures }>({
    // Imported only here, since Playwright's main process reads this file too.
    checks: [
      // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
      async ({}, use) => use(await (await import('./load-checks.ts')).loadChecks(isBuiltIn ? [] : input.suites)),
      { scope: 'worker' },
    ],
    makeFixtures: [
      // oxlint-disable-next-line no-empty-pattern -- As above.
      async ({}, use) => {
        const connection = await command.connection(isEarly);
        const { fixturesFor } = await import('./fixtures.ts');
        await use(await fixturesFor({ connection, deployment: input.deployment, machines: command.machines }));
        await command.sendLog();
      },
      { scope: 'worker' },
    ],
    runner: async ({ makeFixtures }, use, info) => {
      attributeSoftFailures(info);
      const { runs = [] } = tests.find(({ title }) => title === info.title) ?? {};
      await using runner = new CheckRunner({ input, makeFixtures, command, expect, needUpgrade: isEarly ? runs : [] });
      await use(runner);
    },
  });
  // The upgrade waits for every check that needs it, so one that waited for its turn would hang them all.
  const concurrency = isEarly ? undefined : input.concurrency;
  for (const planned of tests) {
    if (planned.runs.length > 0) {
      test(planned.title, ({ checks, runner }) => {
        sendHeartbeats();
        return runSteps(planned, { checks, command, runner, concurrency });
      });
    } else {
      // After a failure this is in a new worker, which need not load the platform's client.
      test(planned.title, ({ checks }) => runSteps(planned, { checks, command }));
    }
  }
}

for (const group of input.groups) register(group);
