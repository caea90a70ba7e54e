import { expect, test, vi } from 'vitest';
import { mayStart, whenCoresAreIdle } from './idle-cores.ts';

// Two cores that are always idle, and samples that take no time.
vi.mock('node:os', () => ({ cpus: () => [0, 1].map(() => ({ times: { idle: performance.now() } })) }));
vi.mock('node:timers/promises', () => ({ setTimeout: () => pause(1) }));

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

test.each([
  ['the machine has room for it in any case', { running: 1, sure: 2, starting: 1, idleCores: 0 }, true],
  ['the others only wait', { running: 3, sure: 1, starting: 0, idleCores: 1.2 }, true],
  ['another runs its checks', { running: 1, sure: 1, starting: 0, idleCores: 0.3 }, false],
  ['another is still starting', { running: 1, sure: 1, starting: 1, idleCores: 1.5 }, false],
])('a cluster may start when %s: %j, %s', (_, circumstances, expected) => {
  expect(mayStart(circumstances)).toBe(expected);
});

test('a run that fails gives up its place', async () => {
  const limit = whenCoresAreIdle(1, new AbortController().signal);
  const runs = [limit(() => Promise.reject(new Error('broken'))), limit(() => Promise.resolve('next'))];
  expect(await Promise.allSettled(runs)).toMatchObject([{ status: 'rejected' }, { value: 'next' }]);
});

test('on idle cores, the next cluster waits until the checks of the last one have begun', async () => {
  const limit = whenCoresAreIdle(4, new AbortController().signal);
  const events = [];
  let end;
  const first = limit(async (onChecksBegun) => {
    await pause(50);
    events.push('first checks');
    onChecksBegun();
    await new Promise((resolve) => (end = resolve));
  });
  await limit(async () => events.push('second starts'));
  expect(events).toEqual(['first checks', 'second starts']);
  end();
  await first;
});
