import { test, type TestStepInfo } from '@playwright/test';
import pLimit from 'p-limit';
import type { Check } from '../sdk/check.ts';
import { diagnosisOf, shortReasonOf } from '../report/diagnosis-text.ts';
import { oneLine } from '../report/text.ts';
import { isFailedOrError } from '../report/results.ts';
import { RESULT_ATTACHMENT, type Command } from './channel.ts';
import type { CheckRunner } from './check-runner.ts';
import type { PlannedTest } from './test-plan.ts';

interface Parts {
  checks: Check[];
  command: Command;
  /** Absent for a test whose checks have all run during an earlier one. */
  runner?: CheckRunner;
  concurrency?: number;
}

/** Gives the step the check's diagnosis and evidence, and makes it end as the command has decided. */
async function showOutcome({ id, location }: Check, step: TestStepInfo, command: Command): Promise<void> {
  const { result, evidence } = await command.decided(id);
  const diagnosis = diagnosisOf(result);
  const files: [string, string][] = [[result.outcome, diagnosis], ...evidence];
  for (const [name, body] of files) await step.attach(`${id}: ${name}`, { body });
  if (result.outcome === 'passed') return;
  const why = oneLine(shortReasonOf(result));
  step.skip(!isFailedOrError(result), result.outcome === 'skipped' ? why : `${result.outcome}: ${why}`);
  const message = `${result.outcome.toUpperCase()} ${id}\n\n${diagnosis}`;
  const stack = `${message}\n    at ${location.file}:${location.line}:${location.column}`;
  throw Object.assign(new Error(message), { name: '', stack });
}

/** The body of a test: a concurrent step for each check. */
export async function runSteps({ runs, steps }: PlannedTest, parts: Parts): Promise<void> {
  const { checks, command, runner, concurrency = Infinity } = parts;
  const info = test.info();
  const limit = pLimit(concurrency);

  async function run(check: Check): Promise<void> {
    if (!runner || runner.isClosed) return;
    const body = JSON.stringify(await runner.run(check));
    if (!runner.isClosed) await info.attach(RESULT_ATTACHMENT, { body, contentType: 'application/json' });
  }

  /** The step begins at the check's turn. It gives the turn up before it waits for the checks that it depends on. */
  function stepFor(check: Check): Promise<void> {
    const isOwnStep = steps.includes(check.id);
    const options = { subtitle: check.title, location: check.location };
    return new Promise((resolve, reject) => {
      const begin = (endTurn: () => void): Promise<void> =>
        test.step(
          check.id,
          async (step) => {
            await run(check).finally(endTurn);
            if (isOwnStep) await showOutcome(check, step, command);
          },
          options,
        );
      void limit(() => new Promise<void>((endTurn) => void begin(endTurn).then(resolve, reject).finally(endTurn)));
    });
  }

  const stepsFor = (ids: string[]): Promise<PromiseSettledResult<void>[]> =>
    Promise.allSettled(checks.filter(({ id }) => ids.includes(id)).map(stepFor));
  const others = runs.filter((id) => !steps.includes(id));
  const [ended] = await Promise.all([
    stepsFor(steps),
    others.length > 0 && test.step('Run the other suites, whose tests show the outcomes', () => stepsFor(others)),
  ]);
  if (runner?.isClosed) return;
  // A soft assertion has failed the test already, even if its failure is a known one. Only the steps count.
  const errors = ended.flatMap((one) => (one.status === 'rejected' && one.reason instanceof Error ? [one.reason] : []));
  info.errors.splice(0, Infinity, ...errors.map(({ message, stack }) => ({ message, stack })));
  info.status = errors.length > 0 ? 'failed' : 'passed';
}
