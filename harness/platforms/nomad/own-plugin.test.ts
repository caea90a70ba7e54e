import { afterEach, beforeEach, expect, test } from 'vitest';
import { Scope } from '../../sdk/scope.ts';
import { Failure } from '../../sdk/verdict.ts';
import { withTimeouts } from '../../process/timeouts.ts';
import { planDeployment } from '../../run/deployment.ts';
import { FakeAgent } from './samples/fake-agent.ts';
import { bytesOf } from './volume-spec.ts';
import { NomadVolumes } from './volumes.ts';
import { workloads } from './workloads.ts';

const NODES = [{ name: 'worker', role: 'worker' }];
const deployment = planDeployment(new Set(), { nodes: NODES, capabilities: {} }, 'witness');
const OWN = { own: 'theirs' };
const answerOf = (code) => `controller publish: rpc error: code = ${code} desc = not now`;

let agent, cluster, volumes;
beforeEach(async () => {
  agent = await FakeAgent.start();
  cluster = agent.cluster('seatrial-st00000001', { ...deployment, images: { probe: 'probe:1' } });
  volumes = new NomadVolumes(cluster, new Scope());
  const ControllerInfo = { SupportsAttachDetach: true, SupportsCreateDelete: true };
  const n1 = { AllocID: 'p', Healthy: true, HealthDescription: 'healthy', ControllerInfo };
  agent.add('plugin/csi/theirs', {
    ControllerRequired: true,
    ControllersExpected: 1,
    Controllers: { n1 },
    Nodes: { n1 },
  });
});
afterEach(() => agent[Symbol.asyncDispose]());

async function errorOf(work) {
  const thrown = await work.catch((error) => error);
  expect(thrown?.name).toBe('Error');
  return thrown.message;
}

function allocation(ID, ClientStatus, task) {
  const TaskStates = { probe: { Failed: ClientStatus === 'failed', ...task } };
  return { ID, Name: ID, NodeName: 'worker', ClientStatus, DesiredStatus: 'run', TaskStates };
}

/** The first jobs each fail with one of these answers of the plugin, and later ones run. */
async function mountAfter(answerFor, timeouts = {}) {
  const jobs = [];
  agent.intercept = ({ line }) => {
    const [, id] = /^GET job\/(.+)\/allocations$/.exec(line) ?? [];
    if (id === undefined) return undefined;
    if (!jobs.includes(id)) jobs.push(id);
    const DisplayMessage = answerFor(jobs.indexOf(id));
    const failed = { State: 'dead', Events: [{ Type: 'Setup Failure', DisplayMessage }] };
    return [200, [DisplayMessage ? allocation(id, 'failed', failed) : allocation(id, 'running', { State: 'running' })]];
  };
  const mounts = { data: await volumes.create(OWN) };
  const workload = await workloads(cluster, new Scope()).submit({ mounts, steps: {} });
  await withTimeouts({ nomadResubmit: 1, ...timeouts }, () => workload.running());
  return jobs.length;
}

test.each(['Aborted', 'Unavailable', 'DeadlineExceeded'])(
  '%s at a creation or an attach is waited out',
  async (code) => {
    const replies = [[500, answerOf(code)]];
    agent.intercept = ({ line }) => (line.endsWith('/create') ? replies.shift() : undefined);
    await volumes.create(OWN);
    expect(replies).toEqual([]);

    expect(await mountAfter((index) => index < 2 && answerOf(code))).toBe(3);
  },
);

test('an attach that stays pending is an error that names the limit, and one that is refused fails', async () => {
  expect(await errorOf(mountAfter(() => answerOf('Aborted'), { volume: 300 }))).toMatch(/Aborted.*timeouts\.volume/);
  await expect(mountAfter(() => answerOf('Internal'))).rejects.toThrow(Failure);
});

test('a failure on a client that is draining is an error that names the client', async () => {
  const drain = () => {
    Object.assign(agent.objects.get('node/n1'), { Drain: true });
    return answerOf('Internal');
  };
  expect(await errorOf(mountAfter(drain))).toContain('The client worker is draining');
});

test('a client that is gone does not keep a volume from the others', async () => {
  cluster.connection.nodes.unshift({ name: 'gone', role: 'worker' });
  const { name } = await volumes.create(OWN);
  expect(cluster.volumeNodes.get(name)).toBe('worker');
});

test('a slow release is an error, with the limit for volumes', async () => {
  const volume = await volumes.create(OWN);
  agent.add(`volume/csi/${volume.name}`, { WriteAllocs: { gone: null } });
  const released = withTimeouts({ volume: 100, nomadRelease: 1 }, () => volumes.released(volume));
  expect(await errorOf(released)).toMatch(/may only be slow.*timeouts\.volume/);
});

test('a volume that is too small is an error that names `size`, and is made with it', async () => {
  agent.intercept = ({ line, body }) =>
    line.endsWith('/create') && JSON.parse(body).Volumes[0].RequestedCapacityMin < 10 * 2 ** 30
      ? [500, 'unsupported capacity_range for volume "v": rpc error: code = OutOfRange desc = no']
      : undefined;
  expect(await errorOf(volumes.create(OWN))).toMatch(/no volume of 1GiB.*csiPlugins: \[\{ name: theirs, size:/);

  await expect(volumes.create({ ...OWN, size: '10Gi' })).resolves.toBeDefined();

  cluster.deployment.ownSizes = { theirs: '10GiB' };

  expect(agent.objects.has(`volume/csi/${(await volumes.create(OWN)).name}`)).toBe(true);
});

test('a quota is an error, and a broken plugin fails', async () => {
  agent.intercept = ({ line }) => (line.endsWith('/create') ? [500, answerOf('ResourceExhausted')] : undefined);
  expect(await errorOf(volumes.create(OWN))).toContain('ResourceExhausted');
  agent.intercept = ({ line }) => (line.endsWith('/create') ? [500, answerOf('Internal')] : undefined);
  await expect(volumes.create(OWN)).rejects.toThrow(Failure);
});

test.each([
  ['10GiB', 10 * 2 ** 30],
  ['4 GB', 4e9],
  ['1.5Ti', 1.5 * 2 ** 40],
  ['500M', 5e8],
])('%s is %i bytes', (size, bytes) => expect(bytesOf(size)).toBe(bytes));

test("a job on the user's storage is marked, has resources, and does not opt out of user remapping", async () => {
  await mountAfter(() => false);
  const { Job } = JSON.parse(agent.received.find(({ line }) => line === 'PUT jobs').body);
  expect(Job.Meta).toEqual({ 'managed-by': 'seatrial', 'seatrial-run': 'seatrial-st00000001' });
  expect(Job.TaskGroups[0].Tasks.map(({ Resources, Config }) => [Resources, Config.userns_mode])).toEqual(
    Array.from({ length: 2 }, () => [{ CPU: 10, MemoryMB: 128 }, undefined]),
  );
});
