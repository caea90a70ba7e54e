import { expect, it } from 'vitest';
import type { ObjectOf } from '../../../harness/sdk/index.ts';
import { syncsIn } from './service-events.ts';

const event = (reason: string, more: object = {}): ObjectOf<'Event'> => ({
  metadata: {},
  involvedObject: {},
  reason,
  ...more,
});

it('tells a sync that is under way from one that has ended', () => {
  const begun = event('EnsuringLoadBalancer', { count: 2 });
  expect(syncsIn([begun, event('EnsuredLoadBalancer')])).toMatchObject({ begun: 2, succeeded: 1, isIdle: false });
  expect(syncsIn([begun, event('EnsuredLoadBalancer'), event('SyncLoadBalancerFailed')]).isIdle).toBe(true);
});

it("finds the refusal in a warning, and takes a cloud's error for none", () => {
  const forbidden = 'User "ccm" cannot patch resource "services" in API group "" in the namespace "run"';
  const syncs = syncsIn([
    event('SyncLoadBalancerFailed', {
      type: 'Warning',
      message: 'quota exceeded',
      lastTimestamp: '2026-01-01T00:00:09Z',
    }),
    event('SyncLoadBalancerFailed', { type: 'Warning', message: forbidden, lastTimestamp: '2026-01-01T00:00:01Z' }),
  ]);
  expect(syncs.refused).toMatchObject([{ user: 'ccm', verb: 'patch', resource: 'services', namespace: 'run' }]);
  expect(syncs.warning).toBe('SyncLoadBalancerFailed: quota exceeded');
});
