import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { requireDistinct } from '../config/choice.ts';
import { matcher } from '../sdk/selection.ts';
import { isFailedOrError, type CheckResult, type Outcome, type Results } from '../report/results.ts';
import { finishJunit, removeEarlierResults, writeMatrix } from '../report/store.ts';
import { summary } from '../report/summary.ts';
import { folderOf, REPORTS } from '../report/target-folder.ts';
import { exitCode, markRequired } from '../report/verdict.ts';
import { runOneTarget } from '../run/run-target.ts';
import type { RunContext, TargetRun } from '../run/target-run.ts';
import { howToReach } from './reach.ts';
import { resultLines } from './result-lines.ts';
import type { CheckingOptions } from './selection-options.ts';
import { type Terminal, terminalWidth } from './terminal.ts';
import { Session } from './session.ts';

const COLOURS = {
  passed: 'green',
  failed: 'red',
  error: 'red',
  'known-failure': 'yellow',
  unsupported: 'gray',
  skipped: 'gray',
} as const satisfies Record<Outcome, string>;

/** Prints each result as it comes, and remembers it, so that no cause is told twice. */
function resultPrinter(terminal: Terminal): RunContext['onResult'] {
  const printed = new Map<string, CheckResult[]>();
  return (target, result) => {
    const earlier = printed.get(target.name) ?? [];
    printed.set(target.name, [...earlier, result]);
    const { outcome } = result;
    const label = { text: isFailedOrError(result) ? outcome.toUpperCase() : outcome, colour: COLOURS[outcome] };
    terminal.say(resultLines(target, result, earlier).join('\n'), label);
  };
}

/** `--require attach` asks for the attach checks that a platform has; a glob that fits none of its checks is unmet. */
function requiredOn({ checks }: Results, globs: string[]): (id: string) => boolean {
  const ids = globs.flatMap((glob) => {
    const matching = checks.filter(({ id }) => matcher([glob])(id));
    const own = matching.filter(({ leftOut }) => leftOut !== 'other-platform');
    return (own.length > 0 ? own : matching).map(({ id }) => id);
  });
  return (id) => ids.includes(id);
}

/** Runs the targets, prints their results as they come, and returns the exit code. */
export async function runTargets(
  asked: TargetRun[],
  accept: (results: Results) => Results,
  options: CheckingOptions,
): Promise<number> {
  const { out, require = [] } = options;
  await using session = new Session(options);
  const { terminal } = session;
  const kept: string[] = [];
  const context: RunContext = {
    ...session.contextFor(out, (results) => markRequired(accept(results), requiredOn(results, require))),
    onResult: resultPrinter(terminal),
    onReporterOutput: (text) => terminal.relay(text),
    onKept: (name, connection) => kept.push(howToReach(name, connection)),
  };
  const jobsThatFit = await session.prepareFor(asked.map(({ target }) => target));
  const targetRuns = await Promise.all(
    asked.map(async (one) => ({ ...one, target: await session.withSource(one.target) })),
  );
  requireDistinct(targetRuns.map(({ target }) => target));
  // Not before: a run that is refused leaves the last one's results alone.
  await removeEarlierResults(
    out,
    targetRuns.map(({ target }) => target.name),
  );
  const all = await pLimit(options.jobs ?? jobsThatFit).map(targetRuns, (targetRun) =>
    runOneTarget(targetRun, context),
  );
  const matrix = await writeMatrix(out, all).then(
    () => ['', `The matrix, with each check's whole diagnosis: ${join(out, 'matrix.html')}`],
    session.onTrouble,
  );
  const reports = all
    .map(({ target }) => join(out, folderOf(target.name), REPORTS, 'html', 'index.html'))
    .flatMap((file) => (existsSync(file) ? `Playwright's report: ${file}` : []));
  terminal.say(['', summary(all, { out, width: terminalWidth() }), ...(matrix ?? []), ...reports].join('\n'));
  for (const lines of kept) terminal.reveal(lines);
  const code = await session.finish(exitCode(all));
  await finishJunit(out, all, code);
  return code;
}
