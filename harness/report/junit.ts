import { create } from 'xmlbuilder2';
import { areaOf } from '../sdk/check.ts';
import { type Cause, causesOf } from './causes.ts';
import { diagnosisOf, shortReasonOf } from './diagnosis-text.ts';
import { groupBy } from '../process/grouping.ts';
import type { CheckResult, Leftover, Results } from './results.ts';
import { oneLine, plain } from './text.ts';
import { exitCodeOf, gateProblemsOf, overallVerdict, tally, type Verdict, verdictOf } from './verdict.ts';

interface TestCase {
  suite: string;
  name: string;
  durationMs: number;
  element?: 'failure' | 'error' | 'skipped';
  message: string;
  body: string;
}

/** How the whole run ended, of which a JUnit file holds one target. */
export interface RunEnd {
  verdict: Verdict;
  exitCode: number;
}

function endOfAlone(results: Results): RunEnd {
  const verdict = overallVerdict([verdictOf(results)]);
  return { verdict, exitCode: exitCodeOf(verdict) };
}

const elements = {
  passed: undefined,
  failed: 'failure',
  error: 'error',
  'known-failure': 'skipped',
  unsupported: 'skipped',
  skipped: 'skipped',
} as const;

/** xmlbuilder2 leaves alone whatever looks like an entity, so `&nbsp;` would break the file and `&lt;` change. */
function literal(text: string): string {
  return plain(text).replaceAll('&', '&amp;');
}

function caseOf(check: CheckResult, causes: Cause[]): TestCase {
  const { id, outcome, durationMs } = check;
  const element = elements[outcome];
  const headlines = causes.filter(({ checks }) => checks.includes(id)).map(({ summary }) => summary);
  const message = element === 'skipped' ? `${outcome}: ${shortReasonOf(check)}` : headlines.join(' ');
  return { suite: areaOf(id), name: id, durationMs, element, message, body: diagnosisOf(check) };
}

function gate(name: string, element: TestCase['element'], message: string): TestCase {
  return { suite: 'gate', name, durationMs: 0, element, message, body: message };
}

/** Whatever else decides the exit code, so that a run's files are all green exactly when that is 0. */
function gateCases(results: Results, run: RunEnd): TestCase[] {
  const verdict = verdictOf(results);
  // A target without a verdict fails the run only if no other target has one.
  const withoutVerdict = run.verdict === 'no check ran' ? 'error' : 'skipped';
  if (verdict === 'not run') return [gate('the target runs', withoutVerdict, `not run: ${results.notRun}`)];
  if (verdict === 'no check ran') {
    const counts = tally(results.checks) || 'none applies to this target';
    return [gate('a check runs', withoutVerdict, `no check ran: ${counts}.`)];
  }
  if (run.verdict === 'conforming' && run.exitCode !== 0) {
    const message = `No check failed, but seatrial exited with ${run.exitCode}. The end of its output says why.`;
    return [gate('the run ends cleanly', 'error', message)];
  }
  return [...groupBy(gateProblemsOf(results), ({ check }) => check)].map(([check, problems]) =>
    gate(
      `${check} meets the gate`,
      problems.some((problem) => problem.verdict === 'not conforming') ? 'failure' : 'error',
      problems.map(({ message }) => message).join('\n'),
    ),
  );
}

/** Viewers list a skipped test with its message, and stay green. */
function leftoverCase({ object, reason }: Leftover): TestCase {
  const message = `could not be removed: ${reason}`;
  return { suite: 'leftovers', name: object, durationMs: 0, element: 'skipped', message, body: reason };
}

function seconds(milliseconds: number): string {
  return (milliseconds / 1000).toFixed(3);
}

function totals(cases: TestCase[]): Record<string, string | number> {
  return {
    tests: cases.length,
    failures: cases.filter(({ element }) => element === 'failure').length,
    errors: cases.filter(({ element }) => element === 'error').length,
    time: seconds(cases.reduce((sum, { durationMs }) => sum + durationMs, 0)),
  };
}

/** Without `run`, as if this target were the only one. */
export function junit(results: Results, run = endOfAlone(results)): string {
  const { name: target, images: _images, settings: _settings, ...traits } = results.target;
  const { checks, leftovers = [] } = results;
  const causes = causesOf(results);
  const all = [
    ...checks.map((check) => caseOf(check, causes)),
    ...gateCases(results, run),
    ...leftovers.map(leftoverCase),
  ];
  const root = create({ version: '1.0', encoding: 'UTF-8' }).ele('testsuites', {
    name: literal(oneLine(`seatrial ${target}${traits.label ? ` (${traits.label})` : ''}`)),
    ...totals(all),
    // Checks run side by side, so their sum is many times what the run took.
    ...(results.durationMs !== undefined && { time: seconds(results.durationMs) }),
  });
  for (const [area, cases] of groupBy(all, ({ suite }) => suite)) {
    const classname = literal(oneLine(`${target}.${area}`));
    const skipped = cases.filter(({ element }) => element === 'skipped').length;
    const suite = root.ele('testsuite', { name: classname, ...totals(cases), skipped });
    const properties = suite.ele('properties');
    for (const [name, value] of Object.entries(traits)) {
      if (value) properties.ele('property', { name, value: literal(oneLine(value)) });
    }
    for (const { name, durationMs, element, message, body } of cases) {
      const testCase = suite.ele('testcase', { name: literal(oneLine(name)), classname, time: seconds(durationMs) });
      const detail = element && testCase.ele(element, { message: literal(oneLine(message, 2000)) });
      if (body) (detail && element !== 'skipped' ? detail : testCase.ele('system-out')).txt(literal(body));
    }
  }
  return `${root.end({ prettyPrint: true })}\n`;
}
