import { expect, test } from 'vitest';
import { plannedVolumes } from './planned-volumes.ts';

const checks = [
  { needs: ['own-storage'], volumes: 1 },
  { needs: ['storage'], volumes: 'one for each node' },
  { needs: ['storage', 'expansion'], volumes: 1 },
  { needs: ['storage', 'snapshots'], volumes: 2 },
  { needs: ['probe'] },
];
const nodes = [{}, {}, {}];

test("the owner is told how many volumes of what size each class's checks make", () => {
  const extras = '; if it offers that, 1 of them grown to twice that and one snapshot';
  expect(
    plannedVolumes(checks, { platform: 'kubernetes', nodes }, { ownStorage: ['fast'], ownSizes: { fast: '4Gi' } }),
  ).toEqual([
    `up to 8 volumes of 4Gi from fast${extras}`,
    `up to 7 volumes of 1Gi from the default StorageClass, unless it is named above${extras}`,
  ]);
});

test('nothing is said of storage that no chosen check uses', () => {
  expect(
    plannedVolumes(checks.slice(-1), { platform: 'kubernetes', nodes }, { ownStorage: ['fast'], ownSizes: {} }),
  ).toEqual([]);
  expect(plannedVolumes(checks, { platform: 'nomad', nodes }, { ownStorage: [], ownSizes: {} })).toEqual([]);
});
