import { expect, test } from 'vitest';
import { purgeClient } from './drain.ts';
import { FakeAgent } from './samples/fake-agent.ts';

test('a purge whose answer was lost counts, although Nomad refuses its copy', async () => {
  await using agent = await FakeAgent.start();
  agent.intercept = ({ line }) => {
    if (line !== 'PUT node/n1/purge') return undefined;
    return agent.objects.delete('node/n1') ? 'cut' : [500, 'node not found'];
  };

  await purgeClient(agent.cluster('run', {}).api, 'n1');

  expect(agent.received.filter(({ line }) => line === 'PUT node/n1/purge')).toHaveLength(2);
});

test('a purge that fails and leaves the client is an error', async () => {
  await using agent = await FakeAgent.start();
  agent.intercept = ({ line }) => (line === 'PUT node/n1/purge' ? [500, 'raft apply failed'] : undefined);

  await expect(purgeClient(agent.cluster('run', {}).api, 'n1')).rejects.toThrow('raft apply failed');
});
