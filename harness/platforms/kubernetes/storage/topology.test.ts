import { expect, test } from 'vitest';
import { hasCapacity, isAllowed, isInReach } from './topology.ts';

const node = { metadata: { name: 'a', labels: { zone: 'north' } } };
const pinned = (...nodeSelectorTerms) => ({ spec: { nodeAffinity: { required: { nodeSelectorTerms } } } });
const label = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

test.each([
  [{ spec: {} }, true],
  [pinned(label('zone', 'In', 'south')), false],
  [pinned(label('zone', 'In', 'south'), label('zone', 'In', 'north')), true],
  [pinned(label('rack', 'NotIn', '1')), true],
  [pinned(label('rack', 'Exists')), false],
  [pinned({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['b'] }] }), false],
])('the volume %j is in reach: %s', (volume, expected) => expect(isInReach(volume, node)).toBe(expected));

test('a class serves the nodes of its allowed topologies, or all', () => {
  const only = (zone) => ({ allowedTopologies: [{ matchLabelExpressions: [{ key: 'zone', values: [zone] }] }] });
  expect([{}, only('north'), only('south')].map((one) => isAllowed(one, node))).toEqual([true, true, false]);
});

test('a node has free storage only where a report for its topology says so', () => {
  const inZone = { metadata: { labels: { zone: 'a' } } };
  const report = (zone, capacity) => ({ nodeTopology: { matchLabels: { zone } }, capacity });
  const cases = [[report('a', '10Gi')], [report('a', '0')], [report('b', '10Gi')], [{ capacity: '10Gi' }], []];

  expect(cases.map((reports) => hasCapacity(reports, inZone))).toEqual([true, false, false, false, false]);
});
