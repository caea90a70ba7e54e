import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { endingOf } from '../../scripts/check-outcome.ts';

/** A Nomad that admits a volume over the limit while a per_alloc group runs on the same client. */
function miscountingNomad(perAllocationNode) {
  let groupIsOn;
  const written = { result: () => ({}) };
  const workload = {
    running: nextTurn,
    refusal: async () => (groupIsOn === 'first' ? undefined : 'the limit is reached'),
    finish: async () => written,
  };
  return {
    cluster: { platform: 'nomad' },
    nodes: { first: 'first' },
    volumes: { create: async () => ({}), stored: async (index) => `${index}` },
    workloads: { submit: async () => workload },
    jobs: {
      perAllocationNode: () => perAllocationNode,
      async runPerAllocation() {
        groupIsOn = perAllocationNode;
        for (let turn = 0; turn < 10; turn++) await nextTurn();
        groupIsOn = undefined;
        return { volumes: [0, 1], reports: [written] };
      },
    },
  };
}

test.each(['first', 'second'])('a per_alloc group on the %s client does not upset the volume limit', async (node) => {
  const fixtures = miscountingNomad(node);
  const ids = ['attach/each-allocation-gets-its-own-volume', 'attach/node-volume-limit-is-kept'];
  expect(await Promise.all(ids.map((id) => endingOf(id, fixtures)))).toEqual(['passed', 'passed']);
});
