import { expect, test as base } from '@playwright/test';
import pLimit from 'p-limit';
import type { Binding } from '../sdk/cluster-context.ts';
import { areaOf, type Check } from '../sdk/check.ts';
import { setDebugLog } from '../process/debug-log.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { readAssignment } from './assignment.ts';
import { connectToCommand } from './channel.ts';
import { attributeSoftFailures } from './soft-assertions.ts';
import { Stage } from './check-runner.ts';
import { loadChecks } from './load-checks.ts';

const assignment = readAssignment();
const command = connectToCommand(assignment.socket);
setTimeouts(assignment.timeouts);
setDebugLog(command.log);

// Loaded only here, in a worker: the Kubernetes client alone takes a second.
async function bindPlatform(): Promise<Binding> {
  const { connection, deployment } = assignment;
  const site = { machines: command.machines, deployment };
  return connection.platform === 'kubernetes'
    ? (await import('../platforms/kubernetes/fixtures.ts')).bindKubernetes({ ...site, connection })
    : (await import('../platforms/nomad/fixtures.ts')).bindNomad({ ...site, connection });
}

const test = base.extend<{ stage: Stage }, { binding: Binding }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  binding: [async ({}, use) => use(await bindPlatform()), { scope: 'worker' }],
  stage: async ({ binding }, use, info) => {
    attributeSoftFailures(info);
    await using stage = new Stage({ assignment, binding, command, expect });
    await use(stage);
  },
});

/** One Playwright test, with a concurrent step and a result for each check. */
function register(title: string, checks: Check[]): void {
  if (checks.length === 0) return;
  test(title, async ({ stage }) => {
    const limit = pLimit(assignment.concurrency ?? Infinity);
    await limit.map(checks, (check) => test.step(check.id, () => stage.run(check), { location: check.location }));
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
