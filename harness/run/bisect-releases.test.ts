import { expect, test } from 'vitest';
import { resolveTarget } from '../config/catalogue.ts';
import { releasesBetween } from './bisect-releases.ts';

const between = (first: string, last: string) => releasesBetween(resolveTarget(first), resolveTarget(last));

test.each([
  ['kind@1.29', 'kind@1.32', 'kind@1.30 kind@1.31'],
  ['kind@1.30', 'kind@1.31', ''],
  ['kind@1.27.3', 'kind@1.30.1', 'kind@1.28 kind@1.29'],
  // The catalogue has neither 1.8 nor 1.10.
  ['nomad@1.7', 'nomad@1.11', 'nomad@1.8 nomad@1.9 nomad@1.10'],
  ['nomad@1.9', 'nomad@2.1', 'nomad@1.10 nomad@1.11 nomad@2.0'],
  ['nomad@1.9.8', 'nomad@v1.9.11', 'nomad@1.9.9 nomad@1.9.10'],
  ['kind@1.34.0-rc.1', 'kind@1.34.2', 'kind@1.34.0 kind@1.34.1'],
  ['kind@1.34.0-rc.1', 'kind@1.34.0', ''],
  ['k3s@v1.32.1+k3s2', 'k3s@v1.32.4+k3s1', 'k3s@1.32.2+k3s1 k3s@1.32.3+k3s1'],
])('between %s and %s, in either order: %s', (first, last, releases) => {
  expect(between(first, last).join(' ')).toBe(releases);
  expect(between(last, first).toReversed().join(' ')).toBe(releases);
});

test('a minor does not say at which of its patch releases a range ends', () => {
  expect(() => between('kind@1.31.0', 'kind@1.31')).toThrow('write kind@1.31 in full');
});
