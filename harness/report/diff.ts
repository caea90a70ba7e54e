import { UsageError } from '../process/usage-error.ts';
import { stoppedRunning } from './baseline.ts';
import { shortReasonOf } from './diagnosis-text.ts';
import { groupBy } from '../process/grouping.ts';
import { type CheckResult, findingsOf, isFailing, keysOf, type Results, wasObserved } from './results.ts';
import { headingOf } from './run-names.ts';
import { oneLine, printable } from './text.ts';

/** The kinds of difference, worst first, with the exit code that each calls for. */
const exitCodes = {
  'New failures': 1,
  'Other findings': 1,
  'No longer run': 3,
  'Could not tell': 3,
  Fixed: 0,
  'Other changes': 0,
} as const;

interface Difference {
  kind: keyof typeof exitCodes;
  id: string;
  before?: CheckResult;
  after?: CheckResult;
  detail: string;
}

interface Comparison {
  before?: Results;
  after?: Results;
  differences: Difference[];
}

function classify(before?: CheckResult, after?: CheckResult): Pick<Difference, 'kind' | 'detail'> | undefined {
  const detail = after ? shortReasonOf(after) : '';
  if (after && isFailing(after)) {
    if (!before || !isFailing(before)) return { kind: 'New failures', detail };
    const [was, is] = [keysOf(before), keysOf(after)];
    const gained = findingsOf(after).filter(({ key }) => !was.has(key));
    const lost = findingsOf(before).filter(({ key }) => !is.has(key));
    if (gained.length > 0) return { kind: 'Other findings', detail: gained.map(({ summary }) => summary).join(' ') };
    if (lost.length > 0) return { kind: 'Fixed', detail: `Gone: ${lost.map(({ summary }) => summary).join(' ')}` };
  }
  if (after?.outcome === 'error') return { kind: 'Could not tell', detail };
  if (before?.outcome === 'passed' && stoppedRunning(after)) return { kind: 'No longer run', detail };
  if (before && isFailing(before) && after?.outcome === 'passed') return { kind: 'Fixed', detail: '' };
  if (before?.outcome === after?.outcome || after?.leftOut || (before?.leftOut && !after)) return undefined;
  return { kind: 'Other changes', detail: after?.outcome === 'passed' ? '' : detail };
}

function compare(before?: Results, after?: Results): Comparison {
  const [was, is] = [before, after].map((run) => new Map(run?.checks.map((check) => [check.id, check])));
  const ids = new Set([before, after].flatMap((run) => run?.checks.map(({ id }) => id) ?? []));
  const differences = [...ids].flatMap((id) => {
    const pair = { before: was?.get(id), after: is?.get(id) };
    const change = classify(pair.before, pair.after);
    return change ? [{ id, ...pair, ...change }] : [];
  });
  return { before, after, differences };
}

const PAIRED_BY: ((run: Results) => string)[] = [
  ({ target }) => JSON.stringify([target.name, target.label]),
  ({ target }) => target.name,
  ({ target }) => target.distribution,
];

/** Of several runs of one target, each needs a partner of its own label, or nothing tells which was meant. */
function requireNoChoice(side: string, runs: Results[], others: Results[]): void {
  for (const [name, namesakes] of groupBy(runs, ({ target }) => target.name)) {
    const labels = namesakes.map(({ target }) => target.label);
    const theirs = others.filter(({ target }) => target.name === name).map(({ target }) => target.label);
    const isUnclear =
      labels.filter((label) => !theirs.includes(label)).length > 1 && theirs.some((label) => !labels.includes(label));
    if (isUnclear || new Set(labels).size < labels.length) {
      throw new UsageError(`The ${side} results have several runs of ${oneLine(name)}. Name one of them.`);
    }
  }
}

/** Runs pair by target and label, then by target, then by distribution where that leaves no choice. One always pairs with one. */
export function compareRuns(old: Results[], fresh: Results[]): Comparison[] {
  if (old.length === 1 && fresh.length === 1) return [compare(old[0], fresh[0])];
  requireNoChoice('old', old, fresh);
  requireNoChoice('new', fresh, old);
  const [leftOld, leftFresh] = [new Set(old), new Set(fresh)];
  const comparisons: Comparison[] = [];
  for (const keyOf of PAIRED_BY) {
    const candidates = groupBy(leftOld, keyOf);
    for (const [value, [after, ...rivals]] of groupBy(leftFresh, keyOf)) {
      const [before, ...others] = candidates.get(value) ?? [];
      if (!before || rivals.length + others.length > 0) continue;
      comparisons.push(compare(before, after));
      leftOld.delete(before);
      leftFresh.delete(after);
    }
  }
  return [
    ...comparisons,
    ...[...leftOld].map((before) => compare(before, undefined)),
    ...[...leftFresh].map((after) => compare(undefined, after)),
  ];
}

export function diffExitCode(comparisons: Comparison[]): 0 | 1 | 3 {
  const codes = new Set(comparisons.flatMap(({ differences }) => differences.map(({ kind }) => exitCodes[kind])));
  if (codes.has(1)) return 1;
  return codes.has(3) || !comparisons.some(({ after }) => after?.checks.some(wasObserved)) ? 3 : 0;
}

function nameOf(run: Results | undefined): string {
  if (!run) return 'no results';
  return headingOf(run.target) + (run.notRun === undefined ? '' : `, not run: ${oneLine(run.notRun)}`);
}

function differenceLine({ id, before, after }: Difference): string {
  return `    ${oneLine(id)}: ${before?.outcome ?? 'absent'} → ${after?.outcome ?? 'absent'}`;
}

function comparisonLines({ before, after, differences }: Comparison): string[] {
  const heading = `${nameOf(before)} → ${nameOf(after)}`;
  if (differences.length === 0) return [heading, '  No change.'];
  // With nothing on one side every check differs, and only the failures are news.
  const oneSided = !before?.checks.length || !after?.checks.length;
  const sections = Object.entries(exitCodes).flatMap(([kind, code]) => {
    const group = differences.filter((difference) => difference.kind === kind);
    if (group.length === 0) return [];
    // A detail follows all the checks that share it, so those without one come last.
    const lines = [...groupBy(group, ({ detail }) => detail)]
      .toSorted(([a], [b]) => Number(!a) - Number(!b))
      .flatMap(([detail, alike]) => [...alike.map(differenceLine), ...(detail ? [`      ${oneLine(detail)}`] : [])]);
    return [`  ${kind} (${group.length})`, ...(oneSided && code !== 1 ? [] : lines)];
  });
  return [heading, ...sections];
}

export function diffText(comparisons: Comparison[]): string {
  return printable(comparisons.map((comparison) => comparisonLines(comparison).join('\n')).join('\n\n'));
}
