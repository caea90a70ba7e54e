import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { requireDistinct } from '../config/choice.ts';
import { matcher } from '../sdk/selection.ts';
import { isFailedOrError, type CheckResult, type Outcome, type Results } from '../report/results.ts';
import { finishJunit, removeEarlierResults, writeMatrix } from '../report/store.ts';
import { folderOf, REPORTS } from '../report/target-folder.ts';
import { oneLine } from '../report/text.ts';
import { exitCode, markRequired, summary } from '../report/verdict.ts';
import { runOneTarget } from '../run/run-target.ts';
import type { RunContext, TargetRun } from '../run/target-run.ts';
import { howToReach } from './reach.ts';
import type { CheckingOptions } from './selection-options.ts';
import { seconds, type Terminal } from './terminal.ts';
import { Session } from './session.ts';

const COLOURS = {
  passed: 'green',
  failed: 'red',
  error: 'red',
  'known-failure': 'yellow',
  unsupported: 'gray',
  skipped: 'gray',
} as const satisfies Record<Outcome, string>;

function printResult(terminal: Terminal, target: Results['target'], result: CheckResult): void {
  const { id, outcome, message, durationMs, advice = [] } = result;
  const trouble = isFailedOrError(result);
  const indent = (text: string): string => text.replaceAll(/^(?=.)/gm, '  ');
  const lines = [
    `${id}   ${target.distribution} ${target.version}   ${seconds(durationMs)}`,
    ...(trouble ? ['', indent(message), ''] : []),
    ...(trouble || outcome === 'passed' ? [] : [indent(oneLine(message.split('\n')[0] ?? ''))]),
    ...advice.map((text) => indent(`advice: ${text}`)),
  ];
  terminal.say(lines.join('\n'), { text: trouble ? outcome.toUpperCase() : outcome, colour: COLOURS[outcome] });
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
    engine: session.engine,
    signal: session.signal,
    out,
    progressOf: (name) => terminal.progress(name),
    debugLogOf: (name) => session.logs.open(out, name),
    onResult: (target, result) => printResult(terminal, target, result),
    onReporterOutput: (text) => terminal.relay(text),
    onTrouble: session.onTrouble,
    onKept: (name, connection) => kept.push(howToReach(name, connection)),
    review: (results) => markRequired(accept(results), requiredOn(results, require)),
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
    () => ['', `The matrix: ${join(out, 'matrix.html')}, .md and .json`],
    session.onTrouble,
  );
  const reports = all
    .map(({ target }) => join(out, folderOf(target.name), REPORTS, 'html', 'index.html'))
    .flatMap((file) => (existsSync(file) ? `Playwright's report: ${file}` : []));
  terminal.say(['', summary(all), ...(matrix ?? []), ...reports].join('\n'));
  for (const lines of kept) terminal.reveal(lines);
  const code = await session.finish(exitCode(all));
  await finishJunit(out, all, code);
  return code;
}
