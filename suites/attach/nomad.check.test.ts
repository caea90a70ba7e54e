import { expect, test } from 'vitest';
import { endingOf } from '../../scripts/check-outcome.ts';

const done = async () => {};

test.each([
  [['worker'], [], 'passed'],
  [[], [], 'claims: not those of the running job'],
  [['worker', 'worker'], [], 'claims: not those of the running job'],
  [['worker'], ['worker'], 'claims: released while attached'],
])('claims %j, and afterwards attached to %j: %s', async (claims, attached, expected) => {
  const fixtures = {
    nodes: { first: 'worker' },
    jobs: { claims: async () => claims },
    workloads: { submit: async () => ({ running: done, abandon: done }) },
    volumes: { create: done, released: done, attachedTo: async () => attached },
  };
  expect(await endingOf('attach/claims-are-released-when-a-job-stops', fixtures)).toBe(expected);
});

test.each([
  [['0', '1'], 'passed'],
  [['1', '0'], "per_alloc: volume 0 lacks its allocation's data"],
  [['0', undefined], "per_alloc: volume 1 lacks its allocation's data"],
])('per_alloc volumes that hold %j: %s', async (stored, expected) => {
  const fixtures = {
    nodes: { first: 'worker' },
    jobs: {
      perAllocationNode: () => 'server',
      runPerAllocation: async () => ({ volumes: [0, 1], reports: [{ result: () => ({}) }] }),
    },
    volumes: { stored: async (index) => stored[index] },
  };
  expect(await endingOf('attach/each-allocation-gets-its-own-volume', fixtures)).toBe(expected);
});
