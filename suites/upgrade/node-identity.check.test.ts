import { expect, test } from 'vitest';
import { Failure } from '../../harness/sdk/index.ts';
import { nodeIdentity } from './node-identity.check.ts';

const kubelet = { node: 'a', user: 'system:node:a', groups: ['system:nodes'] };
const versions = { from: '1.33.4', to: '1.34.3' };

test.each([
  ['ends', async () => versions],
  ['never ends', () => Promise.reject(new Error('The upgrade failed.'))],
])('an upgrade that locks out a kubelet fails when it %s, although the node is still Ready', async (_, upgrade) => {
  const lockedOut = new Failure([{ key: 'refused', summary: 'refused' }]);
  const kubelets = {
    ready: async () => [],
    identities: async () => [kubelet],
    nextHeartbeats: () => Promise.reject(lockedOut),
  };
  await expect(nodeIdentity.observe({ kubelets }, upgrade)).rejects.toBe(lockedOut);
});

test('groups that were not seen are not said to be kept', () => {
  const unknown = [{ ...kubelet, groupsUnknown: true }];
  expect(() => nodeIdentity.rows[0].judge({ ...versions, before: unknown, after: unknown })).toThrow(
    expect.objectContaining({ outcome: 'skipped' }),
  );
});
