import { describe, expect, test } from 'vitest';
import type { Results } from './results.ts';
import { check, failed, notRun, notSelected, otherPlatform, run } from './samples/runs.ts';
import { exitCode, markRequired, verdictOf } from './verdict.ts';

const kind = (...checks: Results['checks']) => run('kind@1.34.3', checks, { csiDriver: 'witness' });
const good = check('a/good', 'passed');

describe('the exit code', () => {
  test.each<[string, Results[], number]>([
    ['passes, known failures and skips', [kind(good, check('a/k', 'known-failure'), check('a/s', 'skipped'))], 0],
    ['a failure', [kind(good), kind(failed('a/bad', 'x'))], 1],
    ['a failure beside an error', [kind(check('a/e', 'error')), kind(failed('a/bad', 'x'))], 1],
    ['an error', [kind(good, check('a/e', 'error'))], 3],
    ['a target that was not run, beside one that passed', [kind(good), notRun], 0],
    ['a target that failed to start', [kind(good), { ...notRun, checks: [check('a/e', 'error')] }], 3],
    ['only a target that was not run', [notRun], 3],
    ['no targets', [], 3],
    ['only skips', [kind(check('a/s', 'skipped'), check('acl/x', 'unsupported', otherPlatform))], 3],
    ['a feature that was tried and is not there', [kind(check('a/u', 'unsupported'))], 0],
    ['no check for one target of two', [kind(good), kind(check('acl/x', 'unsupported', otherPlatform))], 0],
  ])('%s', (_, all, code) => expect(exitCode(all)).toBe(code));

  test.each([
    [check('a/r', 'passed'), 0],
    [check('a/r', 'known-failure'), 0],
    [check('a/r', 'unsupported'), 3],
    [check('a/r', 'unsupported', otherPlatform), 3],
    [check('a/r', 'skipped'), 3],
    [check('a/r', 'skipped', notSelected), 3],
  ])('a required check: %j', (result, code) => {
    expect(exitCode([markRequired(kind(good, result), (id) => id === 'a/r'), notRun])).toBe(code);
  });
});

describe("a target's verdict", () => {
  const departing = (...kinds: ('now-passes' | 'no-longer-runs')[]): Results => ({
    ...kind(good),
    baseline: { covered: true, departures: kinds.map((each) => ({ check: 'a/x', kind: each, message: '' })) },
  });
  test.each<[string, Results, string]>([
    ['a known failure alone', kind(check('a/k', 'known-failure')), 'conforming'],
    ['no checks', kind(), 'no check ran'],
    ['only checks that were not selected', kind(check('a/s', 'skipped', notSelected)), 'no check ran'],
    ['no source', notRun, 'not run'],
    ['only a required check, which was skipped', kind(check('a/r', 'skipped', { required: true })), 'could not tell'],
    ['a pass that no longer runs', departing('no-longer-runs'), 'could not tell'],
    ['that, and an entry that now passes', departing('no-longer-runs', 'now-passes'), 'not conforming'],
    ['a baseline that lacks the target', { ...kind(good), baseline: { covered: false, departures: [] } }, 'conforming'],
  ])('with %s', (_, results, verdict) => expect(verdictOf(results)).toBe(verdict));
});
