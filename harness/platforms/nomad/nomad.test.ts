import { expect, test } from 'vitest';
import { Scope } from '../../sdk/scope.ts';
import { Nomad } from './nomad.ts';
import { FakeAgent } from './samples/fake-agent.ts';

test('jobs and other objects are removed when the check ends, and what was there already is left alone', async () => {
  await using agent = await FakeAgent.start();
  agent.add('namespace/theirs');
  const before = [...agent.objects.keys()];
  const scope = new Scope();
  const nomad = new Nomad(agent.cluster('run', {}), scope);

  await nomad.apply({ ID: 'web' });
  await nomad.put('namespace/ours', { Name: 'ours' });
  await expect(nomad.put('namespace/theirs', {})).rejects.toThrow('this check did not make it');

  expect(await nomad.get('job/web')).toMatchObject({ Meta: { 'seatrial-run': 'run' } });
  expect(await nomad.list('namespaces')).toHaveLength(2);
  expect(await scope.close()).toEqual([]);
  expect([...agent.objects.keys()]).toEqual(before);
});
