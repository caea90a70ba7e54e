import { expect, test } from 'vitest';
import { Scope } from '../../sdk/scope.ts';
import { waitForUnpublish } from './unpublish.ts';

test('a client that cannot be reached has not yet unpublished', async () => {
  const answers = [
    { status: 500, text: 'No path to node' },
    { status: 404, text: 'Unknown allocation' },
  ];
  const send = async ({ path }) => (path.startsWith('client/fs/stat') ? answers.shift() : { status: 200, text: '' });
  const job = { id: 'job', allocations: async () => [{ ID: 'a', ClientStatus: 'complete' }] };

  await waitForUnpublish({ send }, new Scope(), [job]);

  expect(answers).toEqual([]);
});
