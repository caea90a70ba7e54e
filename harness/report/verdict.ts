import { groupBy } from '../process/grouping.ts';
import { type CheckResult, type Outcome, outcomes, type Results, wasObserved } from './results.ts';
import { counted } from './text.ts';

export type Verdict = 'conforming' | 'not conforming' | 'could not tell' | 'no check ran' | 'not run';

/** A mismatch with the baseline, or a required check that did not run. Either keeps a target from conforming. */
export interface GateProblem {
  check: string;
  verdict: 'not conforming' | 'could not tell';
  message: string;
}

/** Records which checks were required, so that every report of these results gives the same verdict. */
export function markRequired(results: Results, required: (id: string) => boolean): Results {
  const checks = results.checks.map((check) => (required(check.id) ? { ...check, required: true } : check));
  return { ...results, checks };
}

export function gateProblemsOf({ baseline, checks }: Results): GateProblem[] {
  const mismatches = (baseline?.departures ?? []).map(({ check, kind, message }): GateProblem => ({
    check,
    verdict: kind === 'now-passes' ? 'not conforming' : 'could not tell',
    message,
  }));
  const unmet = checks
    .filter(({ required, outcome }) => required && (outcome === 'skipped' || outcome === 'unsupported'))
    .map(({ id, outcome, message }): GateProblem => ({
      check: id,
      verdict: 'could not tell',
      message: `Required, but ${outcome}. ${message}`.trim(),
    }));
  return [...mismatches, ...unmet];
}

/** Each message once, with the ids of the checks that have it. */
export function checksByMessage(problems: GateProblem[]): [message: string, ids: string[]][] {
  const groups = [...groupBy(problems, ({ message }) => message)];
  return groups.map(([message, alike]) => [message, alike.map(({ check }) => check)]);
}

export function verdictOf(results: Results): Verdict {
  const { checks, notRun } = results;
  if (notRun !== undefined && checks.length === 0) return 'not run';
  const problems = gateProblemsOf(results);
  const has = (outcome: Outcome): boolean => checks.some((check) => check.outcome === outcome);
  if (has('failed') || problems.some(({ verdict }) => verdict === 'not conforming')) return 'not conforming';
  if (has('error') || problems.length > 0) return 'could not tell';
  return checks.some(wasObserved) ? 'conforming' : 'no check ran';
}

export function overallVerdict(verdicts: Verdict[]): Verdict {
  const worstFirst = ['not conforming', 'could not tell', 'conforming'] as const;
  return worstFirst.find((verdict) => verdicts.includes(verdict)) ?? 'no check ran';
}

export function exitCodeOf(verdict: Verdict): 0 | 1 | 3 {
  if (verdict === 'conforming') return 0;
  return verdict === 'not conforming' ? 1 : 3;
}

export function exitCode(all: Results[]): 0 | 1 | 3 {
  return exitCodeOf(overallVerdict(all.map(verdictOf)));
}

/** `12 passed, 1 failed, 30 not selected`. Checks of the other platform are not counted. */
export function tally(checks: CheckResult[]): string {
  const groups = groupBy(checks, (check) => check.leftOut ?? check.outcome);
  return [...outcomes, 'not-selected' as const]
    .flatMap((kind) => {
      const count = groups.get(kind)?.length;
      if (!count) return [];
      const words = kind.replace('-', ' ');
      return kind === 'error' || kind === 'known-failure' ? counted(count, words) : `${count} ${words}`;
    })
    .join(', ');
}
