import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { planDeployment } from '../../run/deployment.ts';
import { Scope } from '../../sdk/scope.ts';
import { FakeAgent } from './samples/fake-agent.ts';
import { NomadWorkload } from './workload.ts';

const REPORT = gzipSync(JSON.stringify({ uid: 0, gid: 0, groups: [], uidMap: '', results: [] })).toString('base64');
const deployment = planDeployment(
  new Set(),
  { nodes: [{ name: 'worker', role: 'worker' }], capabilities: {} },
  'witness',
);

function allocation(ClientStatus, State, more) {
  const TaskStates = { probe: { State, Failed: false, Events: [] } };
  return { ID: 'a', Name: 'a', NodeName: 'worker', ClientStatus, DesiredStatus: 'run', TaskStates, ...more };
}

test.each([
  ['ran its steps', REPORT, {}, /^reported on worker$/],
  ['had been stopped', 'stopped', {}, /^workload-was-stopped$/],
  ['had been preempted', 'stopped', { DesiredStatus: 'evict' }, /^error: The allocation a was taken off its node/],
])('a held task that seems to run until it is let go on, and %s', async (_, file, more, expected) => {
  await using agent = await FakeAgent.start();
  let seen = allocation('running', 'running');
  agent.intercept = ({ line }) => {
    if (line.endsWith('/signal')) seen = allocation('complete', 'dead', more);
    if (line.endsWith('/allocations')) return [200, [seen]];
    return line === 'GET client/fs/cat/a' ? [200, file] : undefined;
  };
  const cluster = agent.cluster('seatrial-st00000001', { ...deployment, images: { probe: 'probe:1' } });
  const spec = { node: 'worker', volumes: {}, steps: {}, user: 0, held: true };
  const workload = await NomadWorkload.submit(cluster, new Scope(), spec, []);
  await workload.running();

  const ending = await workload.finish().then(
    ({ node }) => `reported on ${node}`,
    (error) => error.findings?.[0].key ?? `error: ${error.message}`,
  );

  expect(ending).toMatch(expected);
});
