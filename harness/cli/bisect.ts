import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { requireDistinct } from '../config/choice.ts';
import type { AnyTarget } from '../config/target.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { messageOf } from '../process/errors.ts';
import { UsageError } from '../process/usage-error.ts';
import { makeOutputFolder } from '../report/files.ts';
import { FORMAT, type Results } from '../report/results.ts';
import { removeEarlierResults, writeMatrix, writeResults } from '../report/store.ts';
import { FILE_LIST, folderOf } from '../report/target-folder.ts';
import { counted, seconds } from '../report/text.ts';
import { tally } from '../report/verdict.ts';
import { acceptance } from '../run/acceptance.ts';
import { bisectSummary } from '../run/bisect-text.ts';
import { bisectExitCode, conclude, nextTarget } from '../run/bisect.ts';
import type { RunContext, TargetRun } from '../run/target-run.ts';
import { requireComparable, withReleasesBetween } from './bisect-targets.ts';
import { choose } from './choose.ts';
import { preflight } from './preflight.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';

/** Most of the targets will not run. Neither their earlier results may stay, nor a folder that awaits new ones. */
async function removeEarlierFolders(out: string, targets: AnyTarget[]): Promise<void> {
  const earlier = targets.map(({ name }) => name).filter((name) => existsSync(join(out, folderOf(name), FILE_LIST)));
  await removeEarlierResults(out, earlier);
  for (const folder of earlier.map((name) => join(out, folderOf(name)))) {
    if (readdirSync(folder).every((file) => file === FILE_LIST)) rmSync(folder, { recursive: true });
  }
}

/** A release that this machine cannot get is not run, and the search goes on. */
async function tryTarget(targetRun: TargetRun, context: RunContext): Promise<Results> {
  const { withListedReleases } = await import('../distributions/release-choice.ts');
  const { runOneTarget } = await import('../run/run-target.ts');
  const { describeTarget } = await import('../run/target-results.ts');
  const { name } = targetRun.target;
  await removeEarlierResults(context.out, [name]);
  const target = await withListedReleases(targetRun.target).catch(messageOf);
  if (typeof target !== 'string') return runOneTarget({ ...targetRun, target, optional: true }, context);
  const notRun = target.replace(`${name}: `, '');
  const results: Results = { format: FORMAT, target: describeTarget(targetRun), notRun, checks: [] };
  await writeResults(context.out, results).catch(context.onTrouble);
  return results;
}

function outcomeLine({ target, notRun, checks, leftovers = [] }: Results): string {
  if (notRun !== undefined) return `${target.name}: not run`;
  const stayed = leftovers.map(({ object, reason }) => `  ${object} could not be removed: ${reason}`);
  const outcomes = tally(checks.filter(({ leftOut }) => !leftOut)) || 'no selected check runs here';
  return [`${target.name} (${target.version}): ${outcomes}`, ...stayed].join('\n');
}

export async function bisect(written: string[], options: CheckingOptions): Promise<number> {
  const { out, concurrency } = options;
  if (written.length < 2) throw new UsageError('Name at least two targets, as in `bisect kind@1.29 kind@1.34`.');
  if (!options.only) throw new UsageError('Say with --only which checks to follow. `seatrial list` shows them all.');
  const { targets: named, suites } = await choose(written, options);
  const checks = await loadChecks(suites);
  const selection = selectionOf(options, checks);
  requireComparable(withReleasesBetween(named, written, options), checks, selection);
  await preflight(named);
  await makeOutputFolder(out);

  // Loaded only now, so that a mistake is reported at once.
  const { Session } = await import('./session.ts');
  await using session = new Session(options);
  const { terminal, signal, onTrouble } = session;
  await session.prepareFor(named);
  const available = await Promise.all(named.map((target) => session.withSource(target)));
  requireDistinct(available);
  const targets = withReleasesBetween(available, written, options);
  const names = targets.map(({ name }) => name);
  await removeEarlierFolders(out, targets);
  const context = session.contextFor(out, await acceptance(undefined));

  terminal.say(`Bisecting ${counted(targets.length, 'target')}: ${names.join(', ')}`);
  const start = performance.now();
  const runs: (Results | undefined)[] = targets.map(() => undefined);
  for (let place = nextTarget(runs); place !== undefined && !signal.aborted; place = nextTarget(runs)) {
    const target = targets[place];
    if (!target) break;
    const results = await tryTarget({ target, suites, selection, concurrency }, context);
    runs[place] = results;
    terminal.say(outcomeLine(results));
  }

  const tried = runs.filter((run) => run !== undefined);
  terminal.say(`\nTried ${tried.length} of ${targets.length} targets in ${seconds(performance.now() - start)}.`);
  if (tried.length > 0) {
    const where = `The matrix: ${join(out, 'matrix.html')}, .md and .json`;
    await writeMatrix(out, tried).then(() => terminal.say(where), onTrouble);
  }
  terminal.say(`\n${bisectSummary(names, runs)}`);
  return await session.finish(bisectExitCode(conclude(runs)));
}
