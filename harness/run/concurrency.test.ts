import { expect, test } from 'vitest';
import { targetsAtOnce } from './concurrency.ts';

const GIB = 2 ** 30;

test.each([
  ['2', { inotifyInstances: 128, availableBytes: 60 * GIB }, 1],
  ['1', { inotifyInstances: 128, availableBytes: 60 * GIB }, 1],
  ['1', { inotifyInstances: 512, availableBytes: 60 * GIB }, 7],
  ['2', { inotifyInstances: 512, availableBytes: 60 * GIB }, 3],
  ['2', { inotifyInstances: 1280, availableBytes: 60 * GIB }, 7],
  ['2', { inotifyInstances: 1280, availableBytes: 9 * GIB }, 2],
  ['2', { inotifyInstances: 8, availableBytes: GIB }, 1],
  ['2', undefined, 16],
])('16 cores and 64 GiB with cgroup v%s and %j run %i', (cgroupVersion, kernel, count) => {
  expect(targetsAtOnce({ cores: 16, memoryBytes: 64 * GIB, cgroupVersion }, kernel)).toBe(count);
});

test('two cores run the two default targets at once', () => {
  expect(targetsAtOnce({ cores: 2, memoryBytes: 8 * GIB, cgroupVersion: '1' })).toBe(2);
});
