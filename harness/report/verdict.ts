import type { Finding } from '../sdk/finding.ts';
import { withoutGeneratedNames } from '../sdk/scope.ts';
import { judgedCloudController } from './cloud-controller.ts';
import { groupBy } from './grouping.ts';
import { type CheckResult, findingsOf, type Outcome, outcomes, type Results, wasObserved } from './results.ts';
import { headingOf } from './run-names.ts';
import { counted, oneLine, printable, someOf } from './text.ts';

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

/** One reason for which checks did not pass. */
export interface Cause {
  outcome: 'failed' | 'error';
  summary: string;
  fix?: string;
  checks: string[];
  /** Checks that were skipped because of it. */
  blocked: string[];
}

/** Errors are one cause when they differ only in generated names, and in where each check's evidence is and how to rerun it. */
function errorAsFinding(message: string): Finding {
  const sentence = message.replaceAll(/\n(evidence|rerun) {2,}.*/g, '');
  return { key: withoutGeneratedNames(sentence), summary: sentence };
}

/** Each failure's cause once, however many checks have it. What the baseline accepts is left out. */
export function causesOf(checks: CheckResult[]): Cause[] {
  const causes = new Map<string, Cause>();
  const causeByCheck = new Map<string, Cause>();
  for (const check of checks) {
    const { id, outcome, message, accepted } = check;
    if (outcome !== 'failed' && outcome !== 'error') continue;
    const findings = outcome === 'error' ? [errorAsFinding(message)] : findingsOf(check);
    for (const { key, summary, fix } of findings) {
      if (accepted?.some(({ finding }) => finding === key)) continue;
      // Checks that give no reason cannot be said to share one.
      const identity = `${outcome} ${key || id}`;
      const cause = causes.get(identity) ?? { outcome, summary, fix, checks: [], blocked: [] };
      causes.set(identity, cause);
      if (cause.checks.at(-1) !== id) cause.checks.push(id);
      if (!causeByCheck.has(id)) causeByCheck.set(id, cause);
    }
  }
  for (const { id, blockedBy = [] } of checks) {
    for (const cause of new Set(blockedBy.map((blocker) => causeByCheck.get(blocker)))) cause?.blocked.push(id);
  }
  // Two findings may be worded alike, and differ only in their facts.
  const worded = groupBy(causes.values(), ({ summary, fix, checks: ids }) => JSON.stringify([summary, fix, ids]));
  return [...worded.values()].map(([first]) => first);
}

function causeLines({ outcome, summary: sentence, fix, checks, blocked }: Cause): string[] {
  return [
    `  ${outcome.toUpperCase().padEnd(6)}  ${oneLine(sentence) || 'No reason was recorded.'}`,
    `          ${checks.length === 1 ? 'check' : counted(checks.length, 'check')}: ${oneLine(someOf(checks, 4))}`,
    ...(blocked.length > 0 ? [`          blocks ${blocked.length}: ${oneLine(someOf(blocked, 3))}`] : []),
    ...(fix ? [`          fix: ${oneLine(fix)}`] : []),
  ];
}

function targetLines(results: Results): string[] {
  const { target, checks, notRun, baseline } = results;
  const verdict = verdictOf(results);
  const heading = `${headingOf(target)}: ${verdict.toUpperCase()}`;
  if (verdict === 'not run') return [heading, `  ${oneLine(notRun ?? '', 1000)}`];
  return [
    heading,
    `  ${tally(checks) || 'No check applies to this target.'}`,
    ...judgedCloudController(checks).map((line) => `  ${line}`),
    ...causesOf(checks).flatMap(causeLines),
    ...checksByMessage(gateProblemsOf(results)).flatMap(([message, ids]) => [
      `  GATE    ${oneLine(message)}`,
      `          ${oneLine(someOf(ids, 4))}`,
    ]),
    ...(baseline?.covered === false ? ['  The baseline has no target of this name, so it was not used.'] : []),
  ];
}

function leftoverLines({ leftovers = [] }: Results): string[] {
  if (leftovers.length === 0) return [];
  return [
    `  ${counted(leftovers.length, 'leftover')} could not be removed:`,
    ...leftovers.map(({ object, reason }) => `    ${oneLine(object)}: ${oneLine(reason, 1000)}`),
  ];
}

/** The closing lines for a terminal. Apply `markRequired` first to have them name required checks that did not run. */
export function summary(all: Results[]): string {
  return printable(all.map((results) => [...targetLines(results), ...leftoverLines(results)].join('\n')).join('\n\n'));
}
