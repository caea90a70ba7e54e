import { describe, expect, test } from 'vitest';
import type { Results } from './results.ts';
import { check, failed, notRun, notSelected, otherPlatform, run } from './samples/runs.ts';
import { causesOf, exitCode, markRequired, summary, verdictOf } from './verdict.ts';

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

describe('causes', () => {
  const idsOf = (...checks: Results['checks']) => causesOf(checks).map((cause) => cause.checks);

  test('are shared by key, but not by checks that give no reason, or by a failure and an error', () => {
    expect(idsOf(failed('a/one', 'k', 'l'), failed('a/two', 'l'))).toEqual([['a/one'], ['a/one', 'a/two']]);
    expect(idsOf(check('a/one', 'failed'), check('a/two', 'failed'))).toEqual([['a/one'], ['a/two']]);
    expect(idsOf(failed('a/one', 'k'), check('a/two', 'error', { message: 'k' }))).toEqual([['a/one'], ['a/two']]);
  });

  test('leave out known failures, and findings that differ only in their keys', () => {
    const findings = ['k', 'l'].map((key) => ({ key, summary: 'Alike.' }));
    expect(idsOf(check('a/k', 'known-failure', { findings }), check('a/one', 'failed', { findings }))).toEqual([
      ['a/one'],
    ]);
  });
});

describe('the summary', () => {
  test('names each cause once, with the checks that fell to it', () => {
    const results = kind(
      good,
      failed('a/one', 'identity'),
      failed('a/two', 'identity'),
      check('a/three', 'skipped', { blockedBy: ['a/one', 'a/two'] }),
      check('b/one', 'error', { message: 'The engine died.' }),
      check('b/two', 'error', { message: 'The engine died.' }),
      check('b/three', 'skipped', notSelected),
      check('acl/x', 'unsupported', otherPlatform),
    );
    expect(summary([results, notRun]).split('\n')).toEqual([
      'kind-1.34 (kind 1.34.3, CSI driver witness): NOT CONFORMING',
      '  1 passed, 2 failed, 1 skipped, 2 errors, 1 not selected',
      '  FAILED  About identity.',
      '          2 checks: a/one, a/two',
      '          blocks 1: a/three',
      '  ERROR   The engine died.',
      '          2 checks: b/one, b/two',
      '',
      'k3s-1.34 (k3s 1.34.2+k3s1): NOT RUN',
      '  No image of k3s can be had here.',
    ]);
  });

  test('says which required check did not run', () => {
    const results = markRequired(kind(good, check('a/r', 'skipped', { message: 'Not safe.' })), () => true);
    expect(summary([results])).toMatch(/COULD NOT TELL[^]*Required, but skipped\. Not safe\.\s+a\/r$/);
  });
});

test('errors that differ only in generated names and directions are one cause', () => {
  const refused = (id, pod) => ({
    id,
    outcome: 'error',
    message: `Could not create Pod seatrial-st${pod}-1: no owner.\nevidence  lab/evidence/${id}/\nrerun     seatrial run --only ${id}`,
  });
  expect(causesOf([refused('a/one', '0000000a'), refused('a/two', '0000000b')])).toMatchObject([
    { summary: 'Could not create Pod seatrial-st0000000a-1: no owner.', checks: ['a/one', 'a/two'] },
  ]);
});
