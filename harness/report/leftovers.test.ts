import { expect, test } from 'vitest';
import { junit } from './junit.ts';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix } from './matrix.ts';
import type { Results } from './results.ts';
import { check, run } from './samples/runs.ts';
import { withoutSecrets } from './secrets.ts';
import { summary } from './summary.ts';
import { exitCode } from './verdict.ts';

const clean = run('kind@1.34.3', [check('a/one', 'passed')]);
const leftovers = [{ object: 'Namespace seatrial-1', reason: 'It has a finalizer.' }];
const untidy: Results = { ...clean, leftovers };

test.each<[string, (results: Results) => string]>([
  ['the summary', (results) => summary([results])],
  ['JUnit', (results) => junit(results)],
  ['matrix.md', (results) => matrixMarkdown(buildMatrix([results]))],
  ['matrix.html', (results) => matrixHtml(buildMatrix([results]))],
])('%s shows each leftover with its reason, and nothing of them if there are none', (_, report) => {
  expect(report(untidy)).toMatch(/Namespace seatrial-1[^]*It has a finalizer\./);
  expect(report({ ...clean, leftovers: [] })).not.toMatch(/leftover/i);
});

test('matrix.json has them with their target', () => {
  const { targets } = buildMatrix([untidy], [{ name: 'lost', reason: '' }]);
  expect(targets).toMatchObject([{ leftovers }, { leftovers: [] }]);
});

test('they leave the exit code and JUnit green', () => {
  expect(exitCode([untidy])).toBe(0);
  expect(junit(untidy)).toContain('<testsuites name="seatrial kind-1.34" tests="2" failures="0" errors="0"');
});

test('they are redacted', () => {
  const told = { object: 'Job at https://user:hunter22@nomad.example', reason: 'Refused with --token=s3cr3t' };
  expect(withoutSecrets({ ...clean, leftovers: [told] }).leftovers).toEqual([
    { object: 'Job at https://user:[redacted]@nomad.example', reason: 'Refused with --token=[redacted]' },
  ]);
});
