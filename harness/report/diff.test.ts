import { expect, test } from 'vitest';
import { compareRuns, diffExitCode, diffText } from './diff.ts';
import type { CheckResult } from './results.ts';
import { check, failed, notRun, notSelected, run } from './samples/runs.ts';

const steady = check('a/steady', 'passed');
const passed = check('a/x', 'passed');

test.each<[CheckResult[], CheckResult[], string, number]>([
  [[passed], [passed], 'No change', 0],
  [[failed('a/x', 'k')], [{ ...failed('a/x', 'k'), message: 'Other words.' }], 'No change', 0],
  [[passed], [check('a/x', 'skipped', notSelected)], 'No change', 0],
  [[passed], [failed('a/x', 'k')], 'New failures', 1],
  [[passed], [check('a/x', 'known-failure')], 'New failures', 1],
  [[], [failed('a/x', 'k')], 'New failures', 1],
  [[failed('a/x', 'k')], [failed('a/x', 'k', 'l')], 'Other findings', 1],
  [[passed], [], 'No longer run', 3],
  [[passed], [check('a/x', 'unsupported')], 'No longer run', 3],
  [[passed], [check('a/x', 'error')], 'Could not tell', 3],
  [[failed('a/x', 'k')], [passed], 'Fixed', 0],
  [[failed('a/x', 'k', 'l')], [failed('a/x', 'k')], 'Gone: About l.', 0],
  [[check('a/x', 'unsupported')], [passed], 'a/x: unsupported → passed', 0],
])('%j to %j: %s', (before, after, words, code) => {
  const comparisons = compareRuns([run('kind@1.33.1', [steady, ...before])], [run('kind@1.34.3', [steady, ...after])]);
  expect(diffText(comparisons)).toContain(words);
  expect(diffText(comparisons)).not.toContain('a/steady');
  expect(diffExitCode(comparisons)).toBe(code);
});

test('a cause is given once, without its facts, under all the checks that it touched', () => {
  const blocked = (id: string) => check(id, 'skipped', { blockedBy: ['a/x'], message: `Waited for ${id}.` });
  const before = run('kind@1.33.1', [passed, check('a/y', 'passed'), check('a/z', 'passed')]);
  const after = run('kind@1.34.3', [{ ...failed('a/x', 'k'), message: 'Facts.' }, blocked('a/y'), blocked('a/z')]);
  const [, ...lines] = diffText(compareRuns([before], [after])).split('\n');
  expect(lines).toEqual([
    '  New failures (1)',
    '    a/x: passed → failed',
    '      About k.',
    '  No longer run (2)',
    '    a/y: passed → skipped',
    '    a/z: passed → skipped',
    '      Blocked by a/x.',
  ]);
});

test('targets pair by name, then by distribution', () => {
  const runs = (...releases: string[]) => releases.map((release) => run(release, [steady]));
  const comparisons = compareRuns(
    runs('kind@1.32.0', 'kind@1.33.0', 'nomad@1.10.0'),
    runs('kind@1.33.5', 'kind@1.34.0', 'k3s@1.34.0'),
  );
  expect(comparisons.map(({ before, after }) => [before?.target.version, after?.target.version])).toEqual([
    ['1.33.0', '1.33.5'],
    ['1.32.0', '1.34.0'],
    ['1.10.0', undefined],
    [undefined, '1.34.0'],
  ]);
  expect(diffExitCode(comparisons)).toBe(3);
});

test('two runs of one name are refused', () => {
  const once = run('kind@1.34.3', [steady]);
  expect(() => compareRuns([once], [once, { ...once }])).toThrow('new results have several runs of kind-1.34');
});

test('runs are called by their labels, and those of one target pair by them', () => {
  const labelled = (...labels: string[]) => labels.map((label) => run('kind@1.34.3', [steady], { label }));
  expect(diffText(compareRuns(labelled('rc1'), labelled('rc2')))).toMatch(/^rc1 \(target kind-1\.34, .* → rc2 \(/);
  const pairs = compareRuns(labelled('ipv4', 'ipv6', 'rc1'), labelled('rc2', 'ipv6', 'ipv4'));
  expect(pairs.map(({ before, after }) => `${before?.target.label} ${after?.target.label}`)).toEqual([
    'ipv6 ipv6',
    'ipv4 ipv4',
    'rc1 rc2',
  ]);
  expect(() => compareRuns(labelled('rc1', 'rc2'), labelled('rc3'))).toThrow('old results have several runs');
});

test('nothing to compare is no pass', () => {
  const comparisons = compareRuns([notRun], [notRun]);
  expect(diffExitCode(comparisons)).toBe(3);
  expect(diffText(comparisons)).toContain('not run: No image');
});
