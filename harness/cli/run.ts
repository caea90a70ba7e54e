import { join } from 'node:path';
import pLimit from 'p-limit';
import { matcher } from '../checks/selection.ts';
import { defaultTargets, resolveTarget } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import { findFault, requireFits } from '../faults/choice.ts';
import { makeOutputFolder } from '../report/files.ts';
import type { CheckResult, Outcome, Results } from '../report/results.ts';
import { writeMatrix } from '../report/store.ts';
import { oneLine } from '../report/text.ts';
import { exitCode, markRequired, summary } from '../report/verdict.ts';
import { acceptance } from '../run/acceptance.ts';
import { runTrial, type Surroundings } from '../run/trial.ts';
import { howToReach } from './reach.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';
import { seconds, type Terminal } from './terminal.ts';
import { Workbench } from './workbench.ts';

export interface RunOptions extends CheckingOptions {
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

function namedTargets(written: string[]): Target[] {
  const targets = written.map((one) => resolveTarget(one));
  const twice = targets.find(({ name }, index) => targets.findIndex((other) => other.name === name) !== index);
  if (twice) throw new UsageError(`The target ${twice.name} is named twice.`);
  return targets;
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

export async function run(written: string[], options: RunOptions): Promise<number> {
  const { out, keep, require = [] } = options;
  const selection = selectionOf(options);
  const fault = options.fault === undefined ? undefined : findFault(options.fault);
  const optional = written.length === 0;
  const targets = optional
    ? defaultTargets().filter(({ distribution }) => fault?.distributions.includes(distribution) ?? true)
    : namedTargets(written);
  if (fault) for (const target of targets) requireFits(fault, target);
  const accept = await acceptance(options.baseline);
  await makeOutputFolder(out);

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
  const all = await pLimit(options.jobs ?? (await bench.room())).map(targets, (target) =>
    runTrial({ target, optional, change: fault, faultId: fault?.id, selection, keep }, around),
  );
  await writeMatrix(out, all);
  terminal.say(['', summary(all), '', `The matrix: ${join(out, 'matrix.html')}, .md and .json`, ...kept].join('\n'));
  return exitCode(all) || (bench.signal.aborted ? 3 : 0);
}
