import { shortReasonOf } from '../report/diagnosis-text.ts';
import { compareRuns, diffText } from '../report/diff.ts';
import { groupBy } from '../process/grouping.ts';
import { isFailing, type Results } from '../report/results.ts';
import { oneLine, someOf } from '../report/text.ts';
import { behavioursOf, checksOf, conclude, type Difference, type Runs } from './bisect.ts';

function whyNoAnswer({ checks }: Results, id: string): string {
  const result = checks.find((one) => one.id === id);
  if (!result) return 'It left no result.';
  if (isFailing(result)) return 'It failed, but may have more findings than it recorded.';
  return `${result.outcome}: ${shortReasonOf(result).split('\n')[0]}`;
}

/** Each target that could not tell, with each reason once. */
function passedOverLines(runs: Runs): string[] {
  const behaviours = checksOf(runs).map((id) => ({ id, seen: behavioursOf(runs, id) }));
  const lines = runs.flatMap((run, place) => {
    if (!run) return [];
    const name = oneLine(run.target.name);
    if (run.notRun !== undefined) return `  ${name} was not run: ${oneLine(run.notRun, 1000)}`;
    const unobserved = behaviours.flatMap(({ id, seen }) => (seen[place] ? [] : id));
    return [...groupBy(unobserved, (id) => whyNoAnswer(run, id))].flatMap(([why, ids]) => [
      `  ${name}, for ${oneLine(someOf(ids, 3))}`,
      `    ${oneLine(why)}`,
    ]);
  });
  return lines.length > 0 ? ['Passed over:', ...lines, ''] : [];
}

/** As `diff` prints them, for each pair of targets in order. */
function differenceLines(runs: Runs, differences: Difference[]): string[] {
  const ordered = differences.toSorted((a, b) => a.to - b.to || a.from - b.from);
  return [...groupBy(ordered, ({ from, to }) => `${from} ${to}`).values()].map((alike) => {
    const side = (place: number): Results[] => {
      const run = runs[place];
      return run ? [{ ...run, checks: run.checks.filter(({ id }) => alike.some(({ check }) => check === id)) }] : [];
    };
    return diffText(compareRuns(side(alike[0].from), side(alike[0].to)));
  });
}

function conclusionLines(names: string[], runs: Runs): string[] {
  const conclusion = conclude(runs);
  const ends = `${names[0]} and ${names.at(-1)}`;
  if (conclusion.kind === 'unchanged') return [`No change: the selected checks behave the same on ${ends}.`];
  if (conclusion.kind === 'could not tell') {
    return [`Could not tell: no change was seen, but not every selected check was observed on both ${ends}.`];
  }
  const { from, to, differences } = conclusion;
  const suspects = names.slice(from + 1, to + 1);
  const first = differences.filter((difference) => difference.to === to);
  const others = differences.filter((difference) => difference.to !== to);
  return [
    `Last unchanged: ${names[from]}`,
    `First changed:  ${suspects.length > 1 ? `could not tell which of ${suspects.join(', ')}` : names[to]}`,
    '',
    ...differenceLines(runs, first),
    ...(others.length > 0
      ? ['', 'Other changes that these runs show. Bisect each with --only to narrow it down.']
      : []),
    ...differenceLines(runs, others),
  ];
}

/** The closing lines of `bisect`. `names` are those of all its targets, in order. */
export function bisectSummary(names: string[], runs: Runs): string {
  const printed = names.map((name) => oneLine(name));
  return [...passedOverLines(runs), ...conclusionLines(printed, runs)].join('\n');
}
