// The search for the first target at which an outcome changes. Targets are known by their places in the list.
import { type CheckResult, isFailing, keysOf, type Results, wasObserved } from '../report/results.ts';

/** The results of each target in order, and undefined for those that have not run. */
export type Runs = readonly (Results | undefined)[];

/** A check behaves differently on two targets, and was observed on none between them. */
export interface Difference {
  check: string;
  from: number;
  to: number;
}

export type Conclusion =
  /** The first changed target comes after `from`, and is `to` at the latest. */
  | { kind: 'changed'; from: number; to: number; differences: Difference[] }
  | { kind: 'unchanged' }
  | { kind: 'could not tell' };

/** The checks that were meant to run on some target. */
export function checksOf(runs: Runs): string[] {
  return [...new Set(runs.flatMap((run) => run?.checks.flatMap(({ id, leftOut }) => (leftOut ? [] : id)) ?? []))];
}

/** Undefined where the findings may be incomplete. A message cannot stand in for them: it names its target. */
function findingKeys(result: CheckResult): string | undefined {
  if (!result.findings?.length || result.parts?.some(({ outcome }) => outcome === 'error')) return undefined;
  return JSON.stringify([...keysOf(result)].toSorted());
}

/**
 * What the check saw on each target, or undefined. Findings count only if it fails wherever it was observed: a bug that
 * grew on its way would otherwise hide the release that fixed it.
 */
export function behavioursOf(runs: Runs, check: string): (string | undefined)[] {
  const observed = runs.map((run) => run?.checks.find((result) => result.id === check && wasObserved(result)));
  const outcomes = observed.map((result) => result && (isFailing(result) ? 'failed' : result.outcome));
  if (outcomes.some((outcome) => outcome !== undefined && outcome !== 'failed')) return outcomes;
  const findings = observed.map((result) => result && findingKeys(result));
  return new Set(findings.filter((keys) => keys !== undefined)).size > 1 ? findings : outcomes;
}

function differencesOf(runs: Runs, check: string): Difference[] {
  const seen = behavioursOf(runs, check).flatMap((behaviour, place) => (behaviour ? { behaviour, place } : []));
  return seen.flatMap(({ behaviour, place }, index) => {
    const before = seen[index - 1];
    return before && before.behaviour !== behaviour ? { check, from: before.place, to: place } : [];
  });
}

/** What these runs show, whether or not the search has ended. */
export function conclude(runs: Runs): Conclusion {
  const checks = checksOf(runs);
  const differences = checks.flatMap((check) => differencesOf(runs, check));
  if (differences.length > 0) {
    const earliest = (end: 'from' | 'to'): number => Math.min(...differences.map((difference) => difference[end]));
    return { kind: 'changed', from: earliest('from'), to: earliest('to'), differences };
  }
  const observedAtBothEnds = (check: string): boolean => [0, -1].every((end) => behavioursOf(runs, check).at(end));
  return { kind: checks.length > 0 && checks.every(observedAtBothEnds) ? 'unchanged' : 'could not tell' };
}

/** The outermost target that has not run, and that lies outside the targets on which some check was observed. */
function nextEnd(runs: Runs, untried: number[]): number | undefined {
  // A check that was observed nowhere is likely to be skipped everywhere, and is no reason to start more clusters.
  const observed = checksOf(runs)
    .map((check) => behavioursOf(runs, check).map((behaviour) => behaviour !== undefined))
    .filter((places) => places.includes(true));
  if (observed.length === 0) return untried[0];
  return (
    untried.find((place) => observed.some((places) => place < places.indexOf(true))) ??
    untried.findLast((place) => observed.some((places) => place > places.lastIndexOf(true)))
  );
}

/** The target to run next, or undefined if no other would tell more. */
export function nextTarget(runs: Runs): number | undefined {
  const untried = runs.flatMap((run, place) => (run ? [] : place));
  const conclusion = conclude(runs);
  if (conclusion.kind !== 'changed') return nextEnd(runs, untried);
  const open = untried.filter((place) => place > conclusion.from && place < conclusion.to);
  return open[Math.floor(open.length / 2)];
}

export function bisectExitCode(conclusion: Conclusion): 0 | 1 | 3 {
  if (conclusion.kind === 'unchanged') return 1;
  return conclusion.kind === 'changed' && conclusion.to === conclusion.from + 1 ? 0 : 3;
}
