import { expect, test as base } from '@playwright/test';
import type { Binding } from '../checks/binding.ts';
import type { Check } from '../checks/check.ts';
import { readAssignment } from './assignment.ts';
import { connectToCommand } from './channel.ts';
import { Stage } from './stage.ts';
import { loadChecks } from './suites.ts';

const assignment = readAssignment();
const command = connectToCommand(assignment.socket);

export const assignedChecks = (await loadChecks(assignment.suites)).filter(({ id }) => assignment.checks.includes(id));

// Loaded only here, in a worker: the Kubernetes client alone takes a second.
async function bindPlatform(): Promise<Binding> {
  const { connection, deployment } = assignment;
  const site = { machines: command.machines, deployment };
  return connection.platform === 'kubernetes'
    ? (await import('../kubernetes/binding.ts')).bindKubernetes({ ...site, connection })
    : (await import('../nomad/binding.ts')).bindNomad({ ...site, connection });
}

const test = base.extend<{ stage: Stage }, { binding: Binding }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  binding: [async ({}, use) => use(await bindPlatform()), { scope: 'worker' }],
  stage: async ({ binding }, use) => {
    await using stage = new Stage({ assignment, binding, command, expect });
    await use(stage);
  },
});

/** One Playwright test, with a concurrent step and a result for each check. */
export function register(title: string, checks: Check[]): void {
  test(title, async ({ stage }) => {
    async function run(check: Check): Promise<void> {
      const { outcome, message } = await stage.run(check);
      expect.soft(['failed', 'error'], message).not.toContain(outcome);
    }
    await Promise.all(checks.map((check) => test.step(check.id, () => run(check), { location: check.location })));
  });
}
