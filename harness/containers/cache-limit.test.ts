import { readdirSync, utimesSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { cacheLimit, overLimit } from './cache-limit.ts';
import { cached } from './cache.ts';
import { keepCacheWithinLimit } from './leftovers.ts';
import { beginRun } from './runs.ts';

afterEach(() => vi.unstubAllEnvs());

const MIB = Buffer.alloc(2 ** 20, 1);

/** Three entries of 1 MiB, the oldest first, and room for two. */
function fullCache() {
  const folder = testFolder({ 'built/first': MIB, 'built/second/file': MIB, 'built/third': MIB });
  ['first', 'second', 'third'].forEach((name, day) =>
    utimesSync(folder.at(`built/${name}`), day * 86_400, day * 86_400),
  );
  vi.stubEnv('SEATRIAL_CACHE', folder.path);
  vi.stubEnv('SEATRIAL_CACHE_LIMIT', String(2.5 / 1024));
  return folder;
}

test('what was used longest ago goes, however early it was built', async () => {
  const { at } = fullCache();
  await cached('first', undefined, expect.unreachable);

  expect(await keepCacheWithinLimit(undefined, Infinity)).toEqual(['second']);
  expect(readdirSync(at('built'))).toEqual(['first', 'third']);
});

test('nothing goes while another run may be using it', async () => {
  fullCache();
  beginRun();
  expect(await keepCacheWithinLimit(undefined, Infinity)).toEqual([]);
});

test('what this run has used stays, even over the limit', () => {
  const entries = [1, 5, 6].map((usedAt) => ({ name: `${usedAt}`, bytes: 10, usedAt }));
  expect(overLimit(entries, 0, 5)).toEqual([entries[0]]);
});

test('clean says what it removed and freed', async () => {
  const { seatrial, path, withoutEngine } = fullCache();
  const { stdout, exitCode } = await seatrial(['clean'], { env: { ...withoutEngine, SEATRIAL_CACHE: path } });
  expect(stdout).toMatch(/^Removed first\.\nFreed 1 MiB\.\nThe cache takes 2 MiB\./);
  expect(exitCode).toBe(0);
});

test.each([
  ['', 20],
  [' 5 ', 5],
  ['1.5GiB', 1.5],
  ['30g', 30],
])('the limit %j is %d GiB', (written, gib) => {
  vi.stubEnv('SEATRIAL_CACHE_LIMIT', written);
  expect(cacheLimit()).toBe(gib * 2 ** 30);
});

test.each(['500MB', '-1', 'none'])('the limit %j is refused', (written) => {
  vi.stubEnv('SEATRIAL_CACHE_LIMIT', written);
  expect(cacheLimit).toThrow('Give a number of GiB');
});
