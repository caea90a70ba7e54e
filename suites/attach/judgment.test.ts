import { describe, expect, test } from 'vitest';
import { outcomeAndKeys } from '../../scripts/check-outcome.ts';
import { CONTENT } from './data.ts';

const nothing = async () => {};
const report = (results = {}) => ({
  node: 'worker',
  result: (step) => results[step] ?? (step === 'read' ? { content: CONTENT } : {}),
});

/** The keys of the findings when the check is shown a cluster that behaves like this. */
async function findings(id, { volumes, refusal, readOnlyWrite = {}, creator }) {
  const fixtures = {
    attachments: { provoke: async () => ({ name: 'csi-1' }), creator: async () => creator },
    nodes: { first: 'worker', second: 'server', requireHook: nothing, stop: nothing, declareOutOfService: nothing },
    volumes: { create: async (request) => ({ name: 'v', request }), released: nothing, delete: nothing, ...volumes },
    workloads: {
      run: async ({ mounts }) => report(mounts.data.readOnly ? { write: readOnlyWrite } : {}),
      submit: async () => ({
        running: nothing,
        abandon: nothing,
        refusal: async () => refusal,
        finish: async () => report(),
      }),
    },
  };
  const [outcome, ...keys] = await outcomeAndKeys(`attach/${id}`, fixtures);
  expect(outcome).toBe(keys.length > 0 ? 'failed' : 'passed');
  return keys;
}

test.each([
  ['single-node-volume-is-refused-a-second-node', 'second-node-admitted'],
  ['single-writer-volume-is-refused-a-second-writer', 'second-writer-admitted'],
  ['dead-node-gives-up-its-volume', 'detached-without-the-taint'],
])('%s fails when the second workload just runs', async (id, key) => {
  expect(await findings(id, { refusal: undefined })).toEqual([key]);
  expect(await findings(id, { refusal: 'Multi-Attach error' })).toEqual([]);
});

test.each([
  [{}, ['read-only-volume-is-writable']],
  [{ error: 'EACCES' }, ['read-only-volume-is-writable']],
  [{ error: 'EROFS' }, []],
])('a write to a read-only volume that gives %j', async (readOnlyWrite, keys) => {
  expect(await findings('read-only-volume-refuses-writes', { readOnlyWrite })).toEqual(keys);
});

test.each([
  ['system:serviceaccount:kube-system:attachdetach-controller', []],
  ['system:kube-controller-manager', []],
  ['system:node:server', ['attachment-created-by: system:node:*']],
  ['system:admin', ['attachment-created-by: system:admin']],
])('an attachment that %s created', async (creator, keys) => {
  expect(await findings('controller-creates-the-attachment', { creator })).toEqual(keys);
});

describe('the order of calls', () => {
  const up = ['Create', 'ControllerPublish', 'NodeStage', 'NodePublish'];
  const down = ['NodeUnpublish', 'NodeUnstage', 'ControllerUnpublish', 'Delete'];
  const judged = (names) => {
    const calls = names.map((name) => ({
      method: `${name.replace('!', '')}Volume`,
      code: name.endsWith('!') ? 'FailedPrecondition' : 'OK',
    }));
    return findings('calls-come-in-order', { volumes: { calls: async () => calls } });
  };

  test('a repeated call is no fault', async () => {
    expect(await judged([...up, 'ControllerPublish', ...down, 'Delete'])).toEqual([]);
  });

  test.each([
    ['a detach before the unmount', [...up, 'ControllerUnpublish', 'NodeUnpublish', 'NodeUnstage', 'Delete']],
    ['a stage that was tried before the attach', ['Create', 'NodeStage!', ...up.slice(1), ...down]],
    ['a missing unstage', [...up, ...down.filter((name) => name !== 'NodeUnstage')]],
    ['a detach that never succeeded', [...up, 'NodeUnpublish', 'NodeUnstage', 'ControllerUnpublish!', 'Delete']],
  ])('%s fails', async (_, names) => {
    expect(await judged(names)).toEqual([expect.stringMatching(/^calls-out-of-order/)]);
  });
});
