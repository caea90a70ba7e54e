import { expect, test } from 'vitest';
import { observationOf } from '../../harness/playwright/observation.ts';
import { fail } from '../../harness/sdk/index.ts';
import { verdictOfParts } from '../../harness/sdk/parts.ts';
import { resultOf } from '../../scripts/check-outcome.ts';
import { CONTENT } from '../attach/data.ts';
import { judgeGrowth } from './expansion.check.ts';
import { isReleased } from './retained-volume.ts';

const nothing = async () => {};
const healthy = (step) => (step === 'read' ? { content: CONTENT } : {});

/** Runs a check on the classes, each of which gives a workload's step the result that its function says. */
function judged(id, classes, more = {}) {
  const report = ({ mounts, node }) => {
    const { request } = mounts.data.volume ?? mounts.data;
    return { node, result: (step) => classes[request.own](step, mounts.data) ?? healthy(step) };
  };
  const offer = { accessModes: ['ReadWriteOnce', 'ReadWriteOncePod'], lateBinding: true, nodes: ['worker'] };
  const observe = (judge) => (name) =>
    judge(name).then(
      (message) => ({ name, outcome: 'passed', message }),
      (thrown) => ({ name, ...observationOf({}, thrown) }),
    );
  return resultOf(`storage/${id}`, {
    cluster: { platform: 'nomad', capabilities: {} },
    deployment: { drivers: [] },
    ownStorage: Object.keys(classes),
    nodes: { first: 'worker' },
    parts: async (names, judge) => verdictOfParts(await Promise.all(names.map(observe(judge)))),
    volumes: {
      create: async (request) => ({ request }),
      offer: async () => offer,
      declared: async () => ({}),
      released: nothing,
    },
    workloads: {
      run: async (request) => report(request),
      submit: async (request) => ({ running: nothing, refusal: nothing, finish: async () => report(request) }),
    },
    ...more,
  });
}
const keysOf = ({ outcome, findings = [] }) => [outcome, ...findings.map(({ key }) => key)];

const losesSubPaths = (step, { subPath }) => (step === 'read' && subPath ? { error: 'ENOENT' } : undefined);
const neverMounts = () => fail({ key: 'no-provisioner', summary: 'No volume.' });
const losesAll = (step) => (step === 'read' ? { error: 'ENOENT' } : undefined);

test.each([
  ['subpath-is-a-part-of-the-volume', losesSubPaths, 'data-lost'],
  ['read-only-mount-refuses-writes', () => undefined, 'read-only-volume-is-writable'],
  ['read-write-once-pod-volume-has-one-writer', () => undefined, 'second-writer-admitted'],
])('%s fails a class that breaks it', async (id, bad, key) => {
  expect(keysOf(await judged(id, { bad }))).toEqual(['failed', `bad: ${key}`]);
});

test('a class that cannot mount, or loses all data, is reported once and hides no other', async () => {
  const all = { selected: () => true };
  const id = 'subpath-is-a-part-of-the-volume';
  expect(keysOf(await judged(id, { neverMounts, losesAll, losesSubPaths }, all))).toEqual([
    'failed',
    'losesSubPaths: data-lost',
  ]);
  expect(await judged(id, { neverMounts, losesAll, good: () => undefined }, all)).toMatchObject({
    outcome: 'skipped',
    blockedBy: ['storage/volume-is-provisioned-and-mounted', 'storage/volume-keeps-its-data'],
  });
});

test('a check that runs alone gives that cause itself', async () => {
  expect(keysOf(await judged('subpath-is-a-part-of-the-volume', { neverMounts }))).toEqual([
    'failed',
    'neverMounts: no-provisioner',
  ]);
});

test('a retained volume that goes with its claim fails', () => {
  expect([{ phase: 'Bound' }, { phase: 'Released' }].map((status) => isReleased('pv', { status }))).toEqual([
    false,
    true,
  ]);
  expect(() => isReleased('pv', undefined)).toThrow(/deleted with its claim/);
  expect(() => isReleased('pv', { metadata: { deletionTimestamp: 'now' } })).toThrow(/deleted with its claim/);
});

test('a file system of its own must grow, and a directory need not', () => {
  expect(judgeGrowth(1000, 950, 1900)).toMatch(/grew/);
  for (const size of [0, 500, 50_000]) expect(judgeGrowth(1000, size, size)).toMatch(/only the reported capacity/);
  expect(() => judgeGrowth(1000, 950, 950)).toThrow(/as small as before/);
});
