import { expect, test } from 'vitest';
import { exclusion, matcher } from './selection.ts';

test.each([
  ['attach', true],
  ['attach/*', true],
  ['*', true],
  ['*survives*', true],
  ['{attach,cloud}/*', true],
  ['attach/data', false],
  ['att', false],
  ['cloud/*', false],
  ['', false],
])('%j selects attach/data-survives: %s', (glob, selected) => {
  expect(matcher([glob])('attach/data-survives')).toBe(selected);
});

test('--skip and --quick win over --only', () => {
  const excluded = exclusion({ only: ['attach'], skip: ['*/b'], quick: true });
  expect(excluded({ id: 'attach/a' })).toBeUndefined();
  expect(excluded({ id: 'attach/b' })).toMatch(/--skip/);
  expect(excluded({ id: 'attach/c', disruptive: true })).toMatch(/--quick/);
  expect(excluded({ id: 'cloud/a' })).toMatch(/--only/);
});
