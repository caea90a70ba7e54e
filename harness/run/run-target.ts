import { join } from 'node:path';
import { debugError, withDebugLog } from '../process/debug-log.ts';
import { messageOf } from '../process/errors.ts';
import { withTimeouts } from '../process/timeouts.ts';
import { withFixFiles } from '../report/fix-files.ts';
import { FORMAT, type Results } from '../report/results.ts';
import { writeResults } from '../report/store.ts';
import { EVIDENCE, REPORTS } from '../report/target-folder.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { checkTarget, type Made } from './check-target.ts';
import { reviewed } from './target-results.ts';
import type { RunContext, TargetRun } from './target-run.ts';

/**
 * Checks a target, stores its results and removes what was made. It never throws for a target's own trouble: that is an
 * `error` in its results, and the other targets go on.
 */
export function runOneTarget(targetRun: TargetRun, context: RunContext): Promise<Results> {
  const { name, timeouts = {} } = targetRun.target;
  return withDebugLog(context.debugLogOf(name), () => withTimeouts(timeouts, () => runTarget(targetRun, context)));
}

async function runTarget(targetRun: TargetRun, context: RunContext): Promise<Results> {
  const { name } = targetRun.target;
  const checks = await loadChecks(targetRun.suites ?? []);
  const start = Date.now();
  const made: Made = {};

  async function store(found: Results): Promise<Results> {
    const results = withFixFiles(reviewed(found, context));
    const [evidence, reports] = [EVIDENCE, REPORTS].map((part) => made.folder && join(made.folder.path, part));
    await writeResults(context.out, results, evidence, reports).catch((cause: unknown) =>
      context.onTrouble(new Error(`The results of ${name} are lost. ${messageOf(cause)}`, { cause })),
    );
    return results;
  }

  function reportRemovalFailure(error: unknown): undefined {
    debugError('removal', error);
    context.progressOf(name).say(`The removal will be tried again: ${messageOf(error)}`);
  }

  let left: Promise<Results['leftovers']> | undefined;
  const leave = (): Promise<Results['leftovers']> =>
    (left ??= Promise.resolve(made.environment?.leave().catch(reportRemovalFailure)));
  await using _cleanUp = {
    async [Symbol.asyncDispose](): Promise<void> {
      await leave();
      await Promise.resolve(made.folder?.[Symbol.asyncDispose]()).catch(reportRemovalFailure);
    },
  };
  const { target, ...found } = await checkTarget(targetRun, context, checks, made);
  const times = { startedAt: new Date(start).toISOString(), durationMs: Date.now() - start };
  const results: Results = { format: FORMAT, target, ...times, ...found };
  // Before the removal, so that trouble there cannot lose them.
  const stored = await store(results);
  const leftovers = await leave();
  return leftovers?.length ? await store({ ...results, leftovers }) : stored;
}
