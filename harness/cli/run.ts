import { join } from 'node:path';
import pLimit from 'p-limit';
import { matcher } from '../checks/selection.ts';
import { chooseTargets, requireStarted, type Choice } from '../config/choice.ts';
import type { TargetFlags } from '../config/flags.ts';
import { isRunning, type Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import { findFault, requireFits } from '../faults/choice.ts';
import type { Fault } from '../faults/fault.ts';
import { makeOutputFolder } from '../report/files.ts';
import type { CheckResult, Outcome, Results } from '../report/results.ts';
import { writeMatrix } from '../report/store.ts';
import { oneLine } from '../report/text.ts';
import { exitCode, markRequired, summary } from '../report/verdict.ts';
import { acceptance } from '../run/acceptance.ts';
import type { Surroundings } from '../run/trial.ts';
import { loadChecks } from '../runner/suites.ts';
import { howToReach } from './reach.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';
import { seconds, type Terminal } from './terminal.ts';

export interface RunOptions extends CheckingOptions, TargetFlags {
  fault?: string;
  baseline?: string;
  keep?: boolean;
}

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
  const trouble = outcome === 'failed' || outcome === 'error';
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

/** Of the default targets, those of the fault's distributions. One that the user chose has to fit. */
function faultyTargets({ targets, optional }: Choice, fault: Fault): Target[] {
  const chosen = targets
    .map((target) => requireStarted(target, '--fault'))
    .filter(({ distribution }) => !optional || fault.distributions.includes(distribution));
  for (const target of chosen) requireFits(fault, target);
  return chosen;
}

export async function run(written: string[], options: RunOptions): Promise<number> {
  const { out, keep, require = [] } = options;
  const choice = chooseTargets(written, options);
  const { optional, suites } = choice;
  const fault = options.fault === undefined ? undefined : findFault(options.fault);
  const targets = fault ? faultyTargets(choice, fault) : choice.targets;
  const selection = selectionOf(options, await loadChecks(suites));
  if (keep && targets.every(isRunning)) {
    throw new UsageError('--keep is for clusters that seatrial starts. On a running one it removes all that it made.');
  }
  const accept = await acceptance(options.baseline);
  await makeOutputFolder(out);

  // Loaded only now, so that a mistake is reported at once.
  const [{ Workbench }, { runTrial }] = await Promise.all([import('./workbench.ts'), import('../run/trial.ts')]);
  await using bench = new Workbench();
  const { terminal } = bench;
  const kept: string[] = [];
  const around: Surroundings = {
    engine: bench.engine,
    signal: bench.signal,
    out,
    progressOf: (name) => terminal.progress(name),
    onResult: (target, result) => printResult(terminal, target, result),
    onKept: (name, connection) => kept.push(howToReach(name, connection)),
    review: (results) => markRequired(accept(results), requiredOn(results, require)),
  };
  const jobs = options.jobs ?? (targets.every(isRunning) ? targets.length : await bench.room());
  const all = await pLimit(jobs).map(targets, (target) =>
    runTrial({ target, suites, optional, change: fault, faultId: fault?.id, selection, keep }, around),
  );
  await writeMatrix(out, all);
  terminal.say(['', summary(all), '', `The matrix: ${join(out, 'matrix.html')}, .md and .json`, ...kept].join('\n'));
  return exitCode(all) || (bench.signal.aborted ? 3 : 0);
}
