import { expect, test } from 'vitest';
import type { CheckResult } from './results.ts';
import { check, failed, failedWith, notRun, notSelected, otherPlatform, run } from './samples/runs.ts';
import { summary } from './summary.ts';
import { markRequired } from './verdict.ts';

const kind = (...checks: CheckResult[]) => run('kind@1.34.3', checks, { csiDriver: 'witness' });
const good = check('a/good', 'passed');

test('each cause is named once, with its fix and where to read more', () => {
  const finding = { key: 'identity', summary: 'Nodes share a user.', fix: 'Give each its own.' };
  const results = kind(
    good,
    check('b/one', 'error', { message: 'The engine died.' }),
    check('b/two', 'error', { message: 'The engine died.' }),
    { ...failedWith('a/one', finding), evidence: 'evidence/a/one/' },
    failedWith('a/two', finding),
    check('a/three', 'skipped', { blockedBy: ['a/one', 'a/two'] }),
    failed('a/four', 'more'),
    check('addons/own-workloads-start', 'skipped', { ...notSelected, message: 'It names none.' }),
    check('acl/x', 'unsupported', otherPlatform),
  );
  expect(summary([results], { out: 'results' }).split('\n')).toEqual([
    'kind-1.34 (kind 1.34.3, CSI driver witness): NOT CONFORMING',
    '  1 passed, 3 failed, 1 skipped, 2 errors, 1 not selected',
    '',
    '  Your add-ons  Not judged. It names none.',
    '',
    '  FAILED  Nodes share a user.',
    '          fix:  Give each its own.',
    '          more: results/kind-1.34/evidence/a/one/ (2 checks, blocks 1)',
    '  FAILED  About more.',
    '          more: seatrial explain a/four',
    '  ERROR   The engine died.',
    '          more: results/kind-1.34/debug.log (2 checks)',
  ]);
});

test('a cause of several runs is named once, with their labels', () => {
  const runs = ['rc1', 'rc2'].map((label) => run('kind@1.34.3', [failed('a/one', 'k')], { label }));
  expect(summary([...runs, notRun]).split('\n')).toEqual([
    'rc1 (target kind-1.34, kind 1.34.3): NOT CONFORMING',
    '  1 failed',
    'rc2 (target kind-1.34, kind 1.34.3): NOT CONFORMING',
    '  1 failed',
    'k3s-1.34 (k3s 1.34.2+k3s1): NOT RUN',
    '  No image of k3s can be had here.',
    '',
    '  FAILED  About k.',
    '          on:   rc1, rc2',
    '          more: seatrial explain a/one',
  ]);
});

test('a required check that did not run is named', () => {
  const results = markRequired(kind(good, check('a/r', 'skipped', { message: 'Not safe.' })), () => true);
  expect(summary([results])).toMatch(/COULD NOT TELL[^]*Required, but skipped\. Not safe\.\s+a\/r$/);
});

test('a fix that holds a command stays on one line', () => {
  const fix = `kubectl create clusterrolebinding ${'a '.repeat(40)}b`;
  expect(summary([kind(failedWith('a/one', { key: 'k', summary: 'S.', fix }))], { width: 50 })).toContain(fix);
});

test('a hundred causes fit one screen', () => {
  const checks = Array.from({ length: 100 }, (_, n) =>
    failedWith(`a/${n}`, { key: `${n}`, summary: `${n}.`, fix: 'F.' }),
  );
  const text = summary([kind(...checks)]);
  expect(text.split('\n').length).toBeLessThan(35);
  expect(text).toContain('The matrix has the fixes of 94 more causes, among them:');
});

test('on a terminal, sentences are wrapped below their own start, and paths are not', () => {
  const finding = { key: 'k', summary: 'word '.repeat(12), fix: 'more '.repeat(10) };
  const evidence = `evidence/${'a b '.repeat(20)}c`;
  const lines = summary([kind({ ...failedWith('a/one', finding), evidence })], { width: 50 }).split('\n');
  expect(lines.slice(3)).toEqual([
    '  FAILED  word word word word word word word word',
    '          word word word word',
    '          fix:  more more more more more more more',
    '                more more more',
    `          more: kind-1.34/${evidence}`,
  ]);
});
