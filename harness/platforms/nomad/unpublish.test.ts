import { expect, test } from 'vitest';
import { Scope } from '../../sdk/scope.ts';
import { handedOver } from './unpublish.ts';

test('a client that cannot be reached has not yet let go', async () => {
  const answers = [
    { status: 500, text: 'No path to node' },
    { status: 404, text: 'Unknown allocation' },
  ];
  const send = async ({ path }) => (path.startsWith('client/fs/stat') ? answers.shift() : { status: 200, text: '' });
  const job = { id: 'job', allocations: async () => [{ ID: 'a', ClientStatus: 'complete' }] };

  await handedOver({ send }, new Scope(), [job]);

  expect(answers).toEqual([]);
});
