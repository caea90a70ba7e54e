import { expect, test } from 'vitest';
import type { CheckResult } from '../report/results.ts';
import { check, failed, failedWith, refused, run } from '../report/samples/runs.ts';
import { resultLines } from './result-lines.ts';

const { target } = run('kind@1.34.3', []);
const printed = (result: CheckResult, ...earlier: CheckResult[]) => resultLines(target, result, earlier);

test('a new cause has its facts and directions, with a long fact shortened and no YAML', () => {
  const finding = refused('csi', 'get', 'nodes');
  const log = Array.from({ length: 200 }, (_, n) => `line ${n}`).join('\n');
  const result = failedWith('a/one', { ...finding, facts: { log } });
  expect(printed({ ...result, message: `${result.message}\nrerun     seatrial run` })).toEqual([
    'a/one   kind 1.34.3   0.0 s',
    '',
    `  ${finding.summary}`,
    '  log       … 197 more lines',
    '            line 197',
    '            line 198',
    '            line 199',
    '  fix       Grant it this, and no more: see the YAML in the summary.',
    '  rerun     seatrial run',
    '',
  ]);
});

test('a cause that was printed is not printed again', () => {
  const first = failed('a/one', 'k', 'l');
  expect(printed(failed('a/two', 'k', 'l'), first).slice(1)).toEqual(['  The same 2 causes as a/one.']);
  expect(printed(failed('a/two', 'k', 'm'), first).slice(1)).toEqual([
    '',
    '  About m.',
    '  It also has the same cause as a/one.',
    '',
  ]);
  const error = (id: string) => check(id, 'error', { message: 'The node died.' });
  expect(printed(error('a/two'), error('a/one')).slice(1)).toEqual(['  The same cause as a/one.']);
});

test('a check with very many causes, or a very long error, stays short', () => {
  const many = failed('a/one', ...Array.from({ length: 100 }, (_, n) => `k${n}`));
  expect(printed(many).at(-2)).toBe('  The matrix has 94 more causes of this check.');
  expect(printed(check('a/one', 'error', { message: 'at line\n'.repeat(500) })).length).toBeLessThan(20);
});

test('a blocked check takes one line, and advice is given once', () => {
  const blocked = check('a/two', 'skipped', { blockedBy: ['a/one'], message: 'Blocked by the failure of a/one.' });
  expect(printed(blocked)).toEqual(['a/two   kind 1.34.3   blocked by a/one']);
  const advised = (id: string, ...advice: string[]) => check(id, 'passed', { advice });
  expect(printed(advised('a/two', 'Old.', 'New.'), advised('a/one', 'Old.')).slice(1)).toEqual(['  advice: New.']);
});
