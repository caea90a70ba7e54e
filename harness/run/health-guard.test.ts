import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HealthMonitor } from '../process/health-monitor.ts';
import { setTimeouts } from '../process/timeouts.ts';
import { involves } from './lost-nodes.ts';
import { guardHealth } from './health-guard.ts';

const passed = { id: 'a/b', outcome: 'passed', message: 'Nothing happened.', durationMs: 60_000 };
const failed = { ...passed, outcome: 'failed', findings: [{ key: 'late', summary: 'It never came.' }] };

/** A user's Nomad with one client, as far as the health guard asks. */
async function external(machines = {}) {
  const state = { status: 200, client: 'ready' };
  const server = createServer(({ url }, response) => {
    const body = url.startsWith('/v1/nodes') ? [{ ID: 'id', Status: state.client }] : 'leader';
    response.writeHead(state.status).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = {
    platform: 'nomad',
    address: `http://127.0.0.1:${server.address().port}`,
    token: '',
    capabilities: {},
    nodes: [{ name: 'one' }],
    clientIds: { one: 'id' },
  };
  setTimeouts({ health: 2000 });
  const monitor = new HealthMonitor(undefined, 600_000);
  onTestFinished(() => {
    monitor[Symbol.dispose]();
    server.close().closeAllConnections();
  });
  return { state, monitor, ...(await guardHealth({ connection, healthProbes: [], ...machines }, monitor)) };
}

test.each([200, 403])('results stand while the API answers %i', async (status) => {
  const { state, confirm } = await external();
  state.status = status;
  expect([await confirm(passed), await confirm(failed)]).toEqual([passed, failed]);
});

test('no pass stands once the API is gone', async () => {
  const { state, confirm, monitor } = await external();
  state.status = 500;
  expect(await confirm(passed)).toBeUndefined();
  expect(monitor.signal.reason.message).toMatch(/^Nomad at http:\S+ does not answer: .*500/);
});

test('a node that is lost ends the checks that had trouble with it, and not the run', async () => {
  const { state, confirm, monitor } = await external();
  state.client = 'down';
  expect(await confirm(failed)).toMatchObject({
    outcome: 'error',
    findings: undefined,
    message: expect.stringMatching(/^The node one is down\./),
  });
  expect(await confirm(passed)).toEqual(passed);
  expect(monitor.signal.aborted).toBe(false);
});

test('a node that runs no workload is involved only where it is named', () => {
  const connection = { nodes: ['a', 'b', 'pool-1.internal'].map((name) => ({ name, role: 'worker' })) };
  const said = [
    'It never came.',
    'Not ready: pool-1.internal.',
    'who  system:node:pool-1.internal',
    'my-pool-1.internal',
  ];
  expect(said.map((message) => involves({ message }, 'pool-1.internal', connection))).toEqual([
    false,
    true,
    true,
    false,
  ]);
  expect(involves(failed, 'a', connection)).toBe(true);
  expect(involves({ ...failed, id: 'node-auth/nodes-hold-nothing-harmful' }, 'a', connection)).toBe(false);
});

test.each(['stopNode', 'rebootNode'])('a node is no trouble after a check has called %s', async (method) => {
  const { state, confirm, cluster } = await external({ [method]: async () => {} });
  await cluster[method]('one');
  state.client = 'down';
  expect(await confirm(failed)).toEqual(failed);
});

test('the API may be away during an upgrade, and no longer', async () => {
  const { state, confirm, cluster } = await external({ upgrade: () => confirm(passed) });
  state.status = 503;
  expect(await cluster.upgrade()).toEqual(passed);
  expect(await confirm(passed)).toBeUndefined();
});

test('a failure is an error if the cluster was out of reach meanwhile', async () => {
  const { confirm, monitor } = await external();
  vi.spyOn(monitor, 'lapseWithin').mockReturnValue('It was silent.');
  expect(await confirm(failed)).toMatchObject({
    outcome: 'error',
    findings: undefined,
    message: expect.stringContaining('It was silent.'),
  });
});

test("a user's audit log may be away during their upgrade, and only then", async () => {
  const log = { of: 'The hook auditLog', look: () => Promise.resolve('It has ended.') };
  let during;
  const { cluster, monitor } = await external({
    healthProbes: [log],
    upgrade: async () => (during = await monitor.trouble()),
  });

  await cluster.upgrade();

  expect([during, await monitor.trouble()]).toEqual([undefined, 'It has ended.']);
});
