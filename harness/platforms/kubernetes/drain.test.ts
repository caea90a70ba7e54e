import { expect, test } from 'vitest';
import { isEvicted, requireEvicted } from './drain.ts';

const pod = (namespace, owner, phase = 'Running') => ({
  metadata: { namespace, ownerReferences: owner && [{ kind: owner, controller: true }] },
  status: { phase },
});

test.each([
  ["a check's pod", pod('run'), true],
  ["a Deployment's pod", pod('apps', 'ReplicaSet'), true],
  ['a pod that nothing would make again', pod('apps'), false],
  ["a DaemonSet's pod", pod('kube-system', 'DaemonSet'), false],
  ['a static pod', pod('kube-system', 'Node'), false],
  ["one of seatrial's drivers", pod('seatrial-system', 'ReplicaSet'), false],
  ['a pod that has ended', pod('apps', 'Job', 'Succeeded'), false],
])('a drain and %s', (_, one, expected) => expect(isEvicted(one, 'run')).toBe(expected));

const answered = (status, message) => () => requireEvicted({ request: 'evict', status, message, body: '' }, 'worker-1');
const calling =
  'Internal error occurred: failed calling webhook "a.example.com": Post "https://a.svc:443/?timeout=10s":';

test('a webhook that cannot be called fails the drain', () => {
  expect(answered(500, `${calling} service "a" not found`)).toThrow(expect.objectContaining({ name: 'Failure' }));
});

test('a webhook that is slow gives no verdict', () => {
  expect(answered(500, `${calling} context deadline exceeded`)).toThrow(expect.objectContaining({ name: 'Error' }));
});

test('a budget or a policy skips the check', () => {
  for (const status of [403, 429])
    expect(answered(status, 'no')).toThrow(expect.objectContaining({ outcome: 'skipped' }));
});

test('a pod that has gone counts as evicted', () => expect(answered(404, 'not found')).not.toThrow());
