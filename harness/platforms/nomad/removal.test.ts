import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { thisProcess } from '../run-owner.ts';
import { runOf } from './runs.ts';
import { withTimeouts } from '../../process/timeouts.ts';
import { planDeployment } from '../../run/deployment.ts';
import { nomadInstaller } from './install.ts';
import { removeRun } from './removal.ts';
import { FakeAgent } from './samples/fake-agent.ts';

const [OURS, OTHER] = ['seatrial-st00000001', 'seatrial-st00000002'];
const HOUR_MS = 3600_000;
const NODES = [{ name: 'worker', role: 'worker' }];
const deployment = planDeployment(new Set(), { nodes: NODES, capabilities: {} }, 'witness');

let agent;
beforeEach(async () => {
  agent = await FakeAgent.start();
  agent.add('job/web');
  agent.add('volume/csi/seatrial-data');
});
afterEach(() => agent[Symbol.asyncDispose]());

const objectsOf = (run) => [...agent.objects.keys()].filter((path) => path.includes(run));
const renewed = (run, agoMs, Meta) => agent.add(`job/${run}`, { Meta, SubmitTime: agent.now() - agoMs * 1e6 });

function populate(run) {
  for (const kind of ['job', 'volume/csi', 'volume/host', 'acl/token', 'acl/policy', 'namespace']) {
    agent.add(`${kind}/${run}-st0000000a-1`);
  }
  agent.add(`job/${run}-plugin-witness`);
}

/** A whole run that makes nothing. Returns its leftovers. */
function emptyRun(timeouts = {}) {
  return withTimeouts(timeouts, async () => {
    const installer = nomadInstaller(agent.cluster(OURS, deployment));
    await installer.install();
    return installer.remove();
  });
}

test("a run's objects go, users before what they use and its lease last, and nobody else's", async () => {
  populate(OURS);
  renewed(OURS, 0, {});

  expect(await removeRun(agent.cluster(OURS, deployment), OURS)).toEqual([]);

  const deleted = agent.received.flatMap(({ line }) => (line.startsWith('DELETE') ? line.slice(7) : []));
  expect([...new Set(deleted)].map((path) => path.replace(OURS, 'run').replace('st0000000a-', ''))).toEqual([
    'job/run-1',
    'volume/csi/run-1/delete',
    'volume/host/run-1',
    'job/run-plugin-witness',
    'acl/token/run-1',
    'acl/policy/run-1',
    'namespace/run-1',
    'job/run',
  ]);
  expect([...agent.objects.keys()]).toEqual(['node/n1', 'job/web', 'volume/csi/seatrial-data']);
});

test('a volume that cannot be deleted keeps its plugin and the lease, each with its reason, and nothing else', async () => {
  populate(OURS);
  renewed(OURS, 0, {});
  agent.intercept = ({ line }) => (line.endsWith('/delete') ? [500, 'the disk is locked'] : undefined);

  expect(await removeRun(agent.cluster(OURS, deployment), OURS)).toEqual([
    { object: `The volume ${OURS}-st0000000a-1`, reason: expect.stringContaining('the disk is locked') },
    { object: `The job ${OURS}-plugin-witness`, reason: expect.stringContaining('only it can delete') },
    { object: `The job ${OURS}`, reason: expect.stringContaining('tells the next run') },
  ]);
  expect(objectsOf(OURS)).toHaveLength(3);
});

test('a list that fails is a leftover, and the other kinds still go', async () => {
  populate(OURS);
  agent.intercept = ({ query }) => (query.get('type') === 'host' ? [500, 'broken'] : undefined);

  expect(await removeRun(agent.cluster(OURS, deployment), OURS)).toEqual([
    { object: `Any host volume named ${OURS}-*`, reason: expect.stringContaining('broken') },
  ]);
  expect(objectsOf(OURS)).toEqual([`volume/host/${OURS}-st0000000a-1`]);
});

test("a limited token says that a killed run's tokens stay, and keeps that run's lease", async () => {
  renewed(OTHER, HOUR_MS, { 'lease-ms': '60000', acl: 'true' });
  agent.intercept = ({ line }) => (line.includes('acl/') ? [403, 'Permission denied'] : undefined);

  expect(await emptyRun()).toMatchObject([{ reason: expect.stringContaining('management token') }, {}]);
  expect(objectsOf('job/seatrial')).toEqual([`job/${OTHER}`]);
});

test.each([
  ['whose lease has ended', HOUR_MS, { 'lease-ms': '60000', process: thisProcess() }, 0],
  ['whose lease ends while it is watched', 0, { 'lease-ms': '200' }, 0],
  ['with a long lease', HOUR_MS, { 'lease-ms': String(2 * HOUR_MS) }, 8],
  ['of the first release, after four hours', 4 * HOUR_MS, { owner: thisProcess() }, 0],
  [
    'of the first release, whose process we cannot see',
    HOUR_MS,
    { owner: thisProcess().replace(/\d+$/, '4194304') },
    8,
  ],
])('of a run %s, %i ms old and marked %j, %i objects stay', async (_, agoMs, Meta, staying) => {
  populate(OTHER);
  renewed(OTHER, agoMs, Meta);

  expect(await emptyRun()).toEqual([]);

  expect(objectsOf(OTHER)).toHaveLength(staying);
  expect(objectsOf(OURS)).toEqual([]);
});

test('a run that renews its lease while it is watched is not touched', async () => {
  populate(OTHER);
  agent.intercept = ({ line }) => {
    if (line === `GET job/${OTHER}`) renewed(OTHER, 0, { 'lease-ms': '60000' });
  };

  await emptyRun();

  expect(objectsOf(OTHER)).toHaveLength(8);
});

test('objects whose lease was deleted by hand are found by their names', async () => {
  populate(OTHER);
  await emptyRun();
  expect(objectsOf(OTHER)).toEqual([]);
});

test('a run renews its lease, in spite of a failure and of the loss of its client', async () => {
  const installer = nomadInstaller(agent.cluster(OURS, deployment));
  await withTimeouts({ runLease: 40 }, () => installer.install());
  const failures = [[500, 'broken']];
  agent.intercept = ({ line }) => (line === 'PUT jobs' ? failures.shift() : undefined);
  agent.objects.delete('node/n1');
  const job = () => agent.objects.get(`job/${OURS}`);

  await vi.waitFor(() => expect(Number(job().Meta.renewals)).toBeGreaterThan(5), { timeout: 50_000 });

  expect(job().Meta).toMatchObject({ 'managed-by': 'seatrial', 'seatrial-run': OURS, 'lease-ms': '40' });
  // The first release would judge a job that has this by its process id.
  expect(job().Meta).not.toHaveProperty('owner');
  expect(await installer.remove()).toEqual([]);
  expect(job()).toBeUndefined();
});

test('a run that slept while another removed its objects learns of that, and does not take its lease again', async () => {
  const paused = nomadInstaller(agent.cluster(OTHER, deployment));
  await withTimeouts({ runLease: 200 }, () => paused.install());
  expect(await paused.loss()).toBeUndefined();
  agent.add(`volume/csi/${OTHER}-st0000000a-1`);
  agent.intercept = ({ line, body }) =>
    line.endsWith('/delete') || (line === 'PUT jobs' && body.includes(OTHER)) ? [500, 'broken'] : undefined;

  await emptyRun();
  agent.intercept = () => undefined;
  await sleep(200);

  expect(await paused.loss()).toContain(`The job ${OTHER}, which is this run's lease, was stopped`);
  await paused.remove();
});

test.each(['seatrial-data', `${OTHER}-1`, `${OTHER}0`, 'seatrial-plugin-witness'])('%s belongs to no run', (name) => {
  expect(runOf(name)).toBeUndefined();
});
