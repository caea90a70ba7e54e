import { expect, test } from 'vitest';
import { mayStart, whenCoresAreIdle } from './idle-cores.ts';

test.each([
  ['the machine has room for it in any case', { running: 1, sure: 2, sinceLastStartMs: 0, idleCores: 0 }, true],
  ['the others only wait', { running: 3, sure: 1, sinceLastStartMs: 60_000, idleCores: 1.2 }, true],
  ['another runs its checks', { running: 1, sure: 1, sinceLastStartMs: 60_000, idleCores: 0.3 }, false],
  ['another is still starting', { running: 1, sure: 1, sinceLastStartMs: 10_000, idleCores: 1.5 }, false],
])('a cluster may start when %s: %j, %s', (_, circumstances, expected) => {
  expect(mayStart(circumstances)).toBe(expected);
});

test('a run that fails gives up its place', async () => {
  const limit = whenCoresAreIdle(1, new AbortController().signal);
  const runs = [limit(() => Promise.reject(new Error('broken'))), limit(() => Promise.resolve('next'))];
  expect(await Promise.allSettled(runs)).toMatchObject([{ status: 'rejected' }, { value: 'next' }]);
});
