import { expect, test } from 'vitest';
import { allChecks, allFaults } from '../../suites/index.ts';
import { findFault } from './change-choice.ts';
import { combineChanges, shareClusters } from './fault-sharing.ts';

const checks = [
  ...['a/one', 'a/two', 'b/one', 'c/base', 'd/base'].map((id) => ({ id, needs: [] })),
  { id: 'b/on-c', needs: [], dependsOn: ['c/base'] },
  ...Array.from({ length: 10 }, (_, index) => ({ id: `e/on-d-${index}`, needs: [], dependsOn: ['d/base'] })),
];
const breaking = (id, more = {}) => ({ id, breaks: [id], ...more });
const start = { target: (target) => target };
const sizes = (...faults) => shareClusters(faults, checks, 'kubernetes').map(({ length }) => length);

test('faults of different areas share a cluster, and one of them may change its start', () => {
  expect(sizes(breaking('a/one'), breaking('b/one', start), breaking('c/base'))).toEqual([3]);
});

test.each([
  ['break the same area', breaking('a/one'), breaking('a/two')],
  ['both change the start', breaking('a/one', start), breaking('b/one', start)],
  ["can block each other's checks", breaking('c/base'), breaking('b/on-c')],
  [
    "leave each other's checks with no verdict",
    breaking('a/one', { exceptions: [{ checks: ['b'] }] }),
    breaking('b/one'),
  ],
  ['include one that can block many checks', breaking('a/one'), breaking('d/base')],
  ['include one that comes with an upgrade', breaking('a/one'), breaking('b/one', { upgraded: async () => {} })],
])('faults that %s do not', (_, one, other) => {
  expect([sizes(one, other), sizes(other, one)]).toEqual([
    [1, 1],
    [1, 1],
  ]);
});

test('every built-in fault is on exactly one cluster', () => {
  const ids = (faults) => faults.map(({ id }) => id).toSorted();
  expect(ids(shareClusters(allFaults, allChecks, 'kubernetes').flat())).toEqual(ids(allFaults));
});

test('changes are made in the given order, and a step that none has stays absent', async () => {
  const applied = [];
  const change = (name) => ({
    target: (names) => [...names, name],
    deployment: (names, node) => [...names, `${name} on ${node}`],
    apply: async () => void applied.push(name),
  });
  const combined = combineChanges([change('one'), {}, change('two')]);
  await combined.apply({});
  expect(combined.target([])).toEqual(['one', 'two']);
  expect(combined.deployment([], 'worker')).toEqual(['one on worker', 'two on worker']);
  expect(applied).toEqual(['one', 'two']);
  expect(combined.upgraded).toBeUndefined();
});

test('--fault takes several ids, if one distribution has them all', () => {
  expect(findFault('kubelet-open, no-attacher').id).toBe('kubelet-open,no-attacher');
  expect(() => findFault('kubelet-open,nomad-acls-off')).toThrow('different distributions');
  expect(() => findFault('kubelet-open,')).toThrow('There is no fault ""');
});
