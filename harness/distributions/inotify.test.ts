import { expect, test } from 'vitest';
import { requireInotifyForNewNode } from './inotify.ts';

const withUse = (limit, used) =>
  requireInotifyForNewNode({ exec: async (node) => ({ stdout: `${limit}\n${used[node]}\n` }) }, Object.keys(used));

test('a node is added only where the others leave it enough instances', async () => {
  await expect(withUse(128, { server: 40, worker: 0 })).resolves.toBeUndefined();
  await expect(withUse(512, { server: 50, worker: 62 })).resolves.toBeUndefined();
  await expect(withUse(128, { server: 50, worker: 62 })).rejects.toMatchObject({
    outcome: 'skipped',
    message: expect.stringMatching(/112 of the machine's 128 .*max_user_instances=512$/),
  });
});
