import { expect, test } from 'vitest';
import { applyBaseline } from './baseline.ts';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix } from './matrix.ts';

const ID = 'storage/volume-expands';

function run(name, outcomes) {
  const parts = Object.entries(outcomes).map(([part, outcome]) => ({
    name: part,
    outcome,
    message: `${part} ${String(outcome)}`,
  }));
  const findings = parts
    .filter(({ outcome }) => outcome === 'failed')
    .map((part) => ({ key: `${part.name}: wrong`, summary: 'Wrong.' }));
  const check = {
    id: ID,
    outcome: findings.length > 0 ? 'failed' : 'passed',
    message: 'whole',
    durationMs: 1,
    findings,
    parts,
  };
  return { format: 1, target: { name, distribution: 'kind', version: '1.34.3' }, checks: [check] };
}

const baseline = {
  format: 1,
  targets: [{ name: '*', passed: [], knownFailures: [{ check: ID, finding: 'old: wrong', reason: 'Known.' }] }],
};

test('the matrix shows each class apart, with what the baseline accepts of it', () => {
  const matrix = buildMatrix([
    applyBaseline(run('a', { fast: 'passed', old: 'failed', '<b>': 'failed' }), baseline),
    run('b', { fast: 'unsupported', old: 'passed' }),
  ]);

  expect(matrix.checks[0].parts.map(({ name, cells }) => [name, ...cells.map(({ outcome }) => outcome)])).toEqual([
    ['fast', 'passed', 'unsupported'],
    ['old', 'known-failure', 'passed'],
    ['<b>', 'failed', 'not-run'],
  ]);
  expect(matrixMarkdown(matrix)).toMatch(/volume-expands \\?\(fast\\?\) \| ✓ passed \| ∅ unsupported/);
  expect(matrixHtml(matrix)).toContain('storage/volume-expands (&#60;b&#62;)');
});

test("an accepted failure of one class does not hide another's error", () => {
  const outcomeOf = (outcomes) => applyBaseline(run('a', outcomes), baseline).checks[0];
  expect(outcomeOf({ old: 'failed', fast: 'passed' }).outcome).toBe('known-failure');
  expect(outcomeOf({ old: 'failed', fast: 'error' })).toMatchObject({ outcome: 'error', message: 'fast: fast error' });
});
