import { describe, expect, test } from 'vitest';
import { applyBaseline, type Baseline, recordBaseline } from './baseline.ts';
import type { CheckResult } from './results.ts';
import { check, failed, notRun, notSelected, run } from './samples/runs.ts';
import { summary } from './summary.ts';
import { exitCode } from './verdict.ts';

const candidate = (...checks: CheckResult[]) => run('k3s@1.35.0', checks, { name: 'candidate' });
const good = check('a/good', 'passed');
const bad = failed('a/bad', 'lists-pods');
const upstream: CheckResult = { ...failed('a/upstream', 'bug'), outcome: 'known-failure' };
const entry = { check: 'a/bad', finding: 'lists-pods', reason: 'On purpose.' };
const baseline: Baseline = { format: 1, targets: [{ name: 'candidate', knownFailures: [entry], passed: ['a/good'] }] };

describe('applying a baseline', () => {
  test.each<[string, CheckResult[], number]>([
    ['the recorded finding', [good, bad], 0],
    ['a new check that passes', [good, bad, check('a/new', 'passed')], 0],
    ['a new failure', [failed('a/good', 'x'), bad], 1],
    ['the recorded finding in another check', [failed('a/good', 'lists-pods'), bad], 1],
    ['another finding', [good, failed('a/bad', 'reads-secrets')], 1],
    ['another finding beside the recorded one', [good, failed('a/bad', 'lists-pods', 'reads-secrets')], 1],
    ['an entry that now passes', [good, check('a/bad', 'passed')], 1],
    ['an error in the place of a known failure', [good, check('a/bad', 'error', { findings: bad.findings })], 3],
    ['a pass that is now skipped', [check('a/good', 'skipped'), bad], 3],
    ['a pass that is now unsupported', [check('a/good', 'unsupported'), bad], 3],
    ['a pass that is gone', [bad], 3],
    ['a pass that was not selected', [check('a/good', 'skipped', notSelected), bad], 0],
    ['an entry that was not selected', [good, check('a/bad', 'skipped', notSelected)], 0],
  ])('%s', (_, checks, code) => expect(exitCode([applyBaseline(candidate(...checks), baseline)])).toBe(code));

  test('a known failure keeps its diagnosis and gains the reason', () => {
    expect(applyBaseline(candidate(good, bad), baseline).checks[1]).toEqual({
      ...bad,
      outcome: 'known-failure',
      accepted: [{ finding: 'lists-pods', reason: 'On purpose.' }],
    });
  });

  test('one of two entries of a check can go stale', () => {
    const both = recordBaseline([candidate(failed('a/bad', 'lists-pods', 'reads-secrets'))]);
    const applied = applyBaseline(candidate(bad), both);
    expect(exitCode([applied])).toBe(1);
    expect(summary([applied])).toContain('"reads-secrets" now passes');
  });

  test('the summary names the new finding and not the accepted one', () => {
    const text = summary([applyBaseline(candidate(good, failed('a/bad', 'lists-pods', 'reads-secrets')), baseline)]);
    expect(text).toContain('reads-secrets');
    expect(text).not.toContain('lists-pods');
  });

  test('another target gains nothing from it, and is told so', () => {
    const applied = applyBaseline(run('k3s@1.35.0', [good, bad]), baseline);
    expect(exitCode([applied])).toBe(1);
    expect(summary([applied])).toContain('no target of this name');
  });

  test('a pattern covers names that hold a version, and leaves a target that was not run alone', () => {
    const wide: Baseline = { format: 1, targets: [{ name: 'k3s-*', knownFailures: [entry], passed: ['a/good'] }] };
    const all = [run('k3s@1.35.0', [good, bad]), run('k3s@1.35.0', [good, bad], { name: 'k3s-eu/a' }), notRun];
    expect(exitCode(all.map((results) => applyBaseline(results, wide)))).toBe(0);
    expect(recordBaseline(all, wide)).toEqual(wide);
  });

  test('a pattern with many stars is answered', () => {
    const starry: Baseline = { format: 1, targets: [{ name: `${'*a'.repeat(20)}*b`, knownFailures: [], passed: [] }] };
    const covers = (name: string) => applyBaseline(run('k3s@1.35.0', [good], { name }), starry).baseline?.covered;
    expect([covers('a'.repeat(80)), covers(`.${'a'.repeat(80)}b`)]).toEqual([false, true]);
  });

  test('an exact name wins over a pattern, and the first pattern over a later one', () => {
    const section = (name: string) => ({ name, knownFailures: [{ ...entry, reason: name }], passed: [] });
    const reasonWith = (...names: string[]) =>
      applyBaseline(candidate(bad), { format: 1, targets: names.map(section) }).checks[0]?.accepted?.[0]?.reason;
    expect(reasonWith('*', 'candidate')).toBe('candidate');
    expect(reasonWith('x*', 'c*', '*')).toBe('c*');
    expect(reasonWith('candidat?', 'cand')).toBeUndefined();
  });

  test('an entry is not judged while its check fails for another reason, or does not run', () => {
    for (const other of [failed('a/bad', 'other'), check('a/bad', 'skipped'), check('a/bad', 'unsupported')]) {
      expect(applyBaseline(candidate(good, other), baseline).baseline).toEqual({ covered: true, departures: [] });
    }
  });

  test('a bug that the suite knows stays known beside a baseline that lacks it', () => {
    expect(applyBaseline(candidate(good, bad, upstream), baseline).checks[2]).toEqual(upstream);
  });

  test('without findings, the whole message must match', () => {
    const saying = (message: string) => candidate(check('a/bad', 'failed', { message }));
    const recorded = recordBaseline([saying('Too wide:\npods')]);
    expect(exitCode([applyBaseline(saying('Too wide:\npods'), recorded)])).toBe(0);
    expect(exitCode([applyBaseline(saying('Too wide:\npods\nsecrets'), recorded)])).toBe(1);
  });
});

describe('a check that an accepted failure blocks', () => {
  const blockedBy = (...ids: string[]) =>
    check('a/next', 'skipped', { blockedBy: ids, message: 'Blocked.\nWhat this check saw: No volume.' });

  test('could not tell, and names that failure', () => {
    const applied = applyBaseline(candidate(good, bad, blockedBy('a/bad')), baseline);
    expect(applied.checks[2]).toMatchObject({
      outcome: 'error',
      message: expect.stringMatching(/^Could not tell.* a\/bad.*baseline accepts.*\nWhat this check saw: No volume\.$/),
    });
    expect(exitCode([applied])).toBe(3);
    expect(applyBaseline(applied, baseline)).toEqual(applied);
  });

  test('stays skipped while a failure that is not accepted blocks it too', () => {
    const applied = applyBaseline(candidate(failed('a/good', 'x'), bad, blockedBy('a/bad', 'a/good')), baseline);
    expect(applied.checks[2]?.outcome).toBe('skipped');
    expect(exitCode([applied])).toBe(1);
  });

  test('stays skipped in results that do not hold that failure', () => {
    expect(applyBaseline(candidate(blockedBy('a/bad')), baseline).checks).toEqual([blockedBy('a/bad')]);
  });

  test('may pass once it runs', () => {
    const recorded = recordBaseline([candidate(good, bad, blockedBy('a/bad'))]);
    expect(exitCode([applyBaseline(candidate(good, bad, check('a/next', 'passed')), recorded)])).toBe(0);
  });

  test('keeps its place among those that passed, when the baseline is brought up to date', () => {
    const earlier = recordBaseline([candidate(check('a/bad', 'passed'), check('a/next', 'passed'))]);
    expect(recordBaseline([candidate(bad, blockedBy('a/bad'))], earlier).targets[0]?.passed).toEqual(['a/next']);
  });
});

describe('recording a baseline', () => {
  test('holds failures and passes, but no error and no bug that the suite knows', () => {
    const { targets } = recordBaseline([candidate(good, bad, upstream, check('a/e', 'error')), notRun]);
    const knownFailures = [{ ...entry, reason: 'Seen on k3s 1.35.0. About lists-pods.' }];
    expect(targets).toEqual([{ name: 'candidate', knownFailures, passed: ['a/good'] }]);
  });

  test('keeps reasons, from the earlier file or from the results', () => {
    expect(recordBaseline([candidate(good, bad)], baseline)).toEqual(baseline);
    expect(recordBaseline([applyBaseline(candidate(good, bad), baseline)])).toEqual(baseline);
  });

  test('drops what is fixed or gone', () => {
    expect(recordBaseline([candidate(check('a/bad', 'passed'))], baseline).targets).toEqual([
      { name: 'candidate', knownFailures: [], passed: ['a/bad'] },
    ]);
  });

  test('a partial run erases nothing', () => {
    const partial = candidate(check('a/good', 'skipped', notSelected), check('a/bad', 'error'), check('a/z', 'passed'));
    expect(recordBaseline([partial], baseline).targets).toEqual([
      { name: 'candidate', knownFailures: [entry], passed: ['a/good', 'a/z'] },
    ]);
    expect(recordBaseline([run('kind@1.34.3', [good])], baseline).targets[0]).toEqual(baseline.targets[0]);
  });
});
