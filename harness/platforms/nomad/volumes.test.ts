import { afterEach, beforeEach, expect, test } from 'vitest';
import { withTimeouts } from '../../process/timeouts.ts';
import { planDeployment } from '../../run/deployment.ts';
import { Scope } from '../../sdk/scope.ts';
import { expands } from './expansion.ts';
import { removeRun } from './removal.ts';
import { FakeAgent } from './samples/fake-agent.ts';
import { NomadVolumes } from './volumes.ts';

const RUN = 'seatrial-st00000001';
const OWN = { own: 'theirs' };
const SETTINGS = { parameters: { pool: 'fast' }, secrets: { user: 'admin', key: 'a=b' } };
const deployment = planDeployment(
  new Set(),
  { nodes: [{ name: 'worker', role: 'worker' }], capabilities: {} },
  'witness',
);
const refusal = (code, before = 'plugin') => [500, `${before}: rpc error: code = ${code} desc = no`];

let agent, cluster, scope, volumes, replies;
beforeEach(async () => {
  agent = await FakeAgent.start();
  cluster = agent.cluster(RUN, { ...deployment, images: { probe: 'probe:1' }, ownSettings: { theirs: SETTINGS } });
  scope = new Scope();
  volumes = new NomadVolumes(cluster, scope);
  const ControllerInfo = { SupportsCreateDelete: true, SupportsCreateDeleteSnapshot: true, SupportsExpand: true };
  const NodeInfo = { AccessibleTopology: { Segments: { zone: 'a', rack: '1' } } };
  const n1 = { AllocID: 'p', Healthy: true, HealthDescription: 'healthy', ControllerInfo, NodeInfo };
  agent.add('plugin/csi/theirs', {
    ControllerRequired: true,
    ControllersExpected: 1,
    Controllers: { n1 },
    Nodes: { n1 },
  });
  replies = { 'PUT volumes/snapshot': taken(true), 'DELETE volumes/snapshot': [200, ''] };
  agent.intercept = ({ line }) => {
    const reply = replies[line.replace(/^PUT volume\/csi\/.*\/create$/, 'create')];
    return typeof reply === 'function' ? reply() : reply;
  };
});
afterEach(() => agent[Symbol.asyncDispose]());

const taken = (IsReady) => [200, { Snapshots: [{ ID: 'snap-1', IsReady }] }];
const sent = (pattern) => agent.received.filter(({ line }) => pattern.test(line));
const lastSpec = () => JSON.parse(sent(/create$/).at(-1).body).Volumes[0];
const set = ({ name }, fields) => agent.add(`volume/csi/${name}`, fields);
const ending = (work) =>
  work.then(
    () => 'done',
    (error) => error.findings?.[0].key ?? error.outcome ?? `error: ${error.message}`,
  );

test("the offer is the plugin's capabilities, by Nomad's version", async () => {
  const offered = { accessModes: ['ReadWriteOnce'], expansion: true, snapshots: true, clone: false, nodes: ['worker'] };
  expect(await volumes.offer(OWN)).toMatchObject(offered);
  expect(['1.5.6', '1.6.2', '1.6.3', '1.10.0-beta.1+ent'].map(expands)).toEqual([false, false, true, true]);
});

test.each([
  [[null], ['worker']],
  [[{ Segments: { zone: 'a' } }], ['worker']],
  [[{ Segments: { zone: 'a', rack: '2' } }], []],
])('a volume in %j is usable on %j', async (Topologies, nodes) => {
  const volume = await volumes.create(OWN);
  set(volume, { Topologies });
  expect(await volumes.usableOn(volume)).toEqual(nodes);
});

test('a plugin that promises only ReadWriteMany is asked for no other mode', async () => {
  cluster.deployment.ownSettings = { theirs: { accessModes: ['ReadWriteMany'] } };
  await volumes.create(OWN);
  expect(lastSpec().RequestedCapabilities).toMatchObject([{ AccessMode: 'multi-node-multi-writer' }]);
});

test('an expansion repeats the secrets and the topology, which Nomad would drop or refuse, and reads the size', async () => {
  const volume = await volumes.create(OWN);
  const first = lastSpec();
  expect(first).toMatchObject({ Parameters: SETTINGS.parameters, Secrets: SETTINGS.secrets });
  expect(await ending(volumes.expand(volume, 2 ** 31))).toBe('volume: not expanded');
  expect(lastSpec()).toEqual({ ...first, RequestedCapacityMin: 2 ** 31, MountOptions: {} });
});

test.each([
  [{ a: null }, 'FailedPrecondition', 'unsupported'],
  [{}, 'FailedPrecondition', 'volume: cannot expand'],
  [{ a: null }, 'Internal', 'volume: cannot expand'],
])('with the claims %j, an expansion that gets %s is %s', async (WriteAllocs, code, expected) => {
  const volume = await volumes.create(OWN);
  set(volume, { WriteAllocs });
  replies.create = refusal(code, 'unable to expand volume');
  expect(await ending(volumes.expand(volume, 2 ** 31))).toBe(expected);
});

test("a refusal is the plugin's fault only once it has taken the target's settings", async () => {
  replies.create = refusal('InvalidArgument');
  expect(await ending(volumes.create(OWN))).toMatch(/^error: .* with the parameters and secrets of csiPlugins/);
  cluster.deployment.ownSettings = {};
  expect(await ending(volumes.create(OWN))).toBe('skipped');

  delete replies.create;
  await volumes.create(OWN);
  replies.create = refusal('InvalidArgument');
  expect(await ending(volumes.create({ ...OWN, block: true }))).toBe('volume: cannot create');
});

test('a snapshot is asked for until it is ready, and restored at the size that its volume had', async () => {
  const volume = await volumes.create({ ...OWN, size: '3GiB' });
  const answers = [taken(false), taken(true)];
  replies['PUT volumes/snapshot'] = () => answers.shift();

  await volumes.create({ ...OWN, from: await volumes.snapshot(volume) });

  expect(answers).toEqual([]);
  expect(lastSpec()).toMatchObject({ SnapshotID: 'snap-1', RequestedCapacityMin: 3 * 2 ** 30 });
});

test.each([
  ['the check', () => scope.close()],
  ['a later run', () => removeRun(agent.cluster('seatrial-st00000002', cluster.deployment), RUN)],
])('%s removes a snapshot, with its secrets, before its volume', async (_, cleanUp) => {
  await volumes.snapshot(await volumes.create(OWN));

  expect(await cleanUp()).toEqual([]);

  const [snapshot, volume] = sent(/^DELETE volume/);
  expect([snapshot.query.get('snapshot_id'), snapshot.secrets]).toEqual(['snap-1', 'user=admin,key=a=b']);
  expect(volume.line).toMatch(/delete$/);
  expect([...agent.objects.keys()].filter((path) => path.includes(RUN))).toEqual([]);
});

test('a snapshot that is not deleted fails, and stays a leftover', async () => {
  const snapshot = await volumes.snapshot(await volumes.create(OWN));
  replies['DELETE volumes/snapshot'] = refusal('Internal');
  expect(await ending(volumes.deleteSnapshot(snapshot))).toBe('snapshot: cannot delete');
  expect(await removeRun(cluster, RUN)).toMatchObject([{ reason: expect.stringContaining('snapshot_id=snap-1') }]);
});

test('no snapshot is taken that Nomad could not delete', async () => {
  cluster.deployment.ownSettings = { theirs: { secrets: { key: 'one,two' } } };
  expect(await ending(volumes.snapshot(await volumes.create(OWN)))).toBe('skipped');
});

/** The plugin has no instance, and its job, in another namespace, has these states of its task on as many clients. */
function withPluginTasks(...states) {
  const jobs = { storage: { csi: {} } };
  agent.add('plugin/csi/theirs', {
    ControllerRequired: false,
    ControllersExpected: 1,
    NodesExpected: 1,
    ControllerJobs: jobs,
    NodeJobs: jobs,
  });
  const Config = { image: 'csi:1', args: ['--password=hunter2'] };
  const Tasks = [{ Name: 'csi', Driver: 'docker', Config, CSIPluginConfig: { ID: 'theirs', Type: 'controller' } }];
  agent.add('job/csi', { TaskGroups: [{ Name: 'g', Tasks }] });
  replies['GET job/csi/allocations'] = [
    200,
    states.map((csi, at) => ({
      ID: `a${at}`,
      Name: 'csi',
      TaskGroup: 'g',
      NodeID: `n${at + 1}`,
      NodeName: 'worker',
      CreateIndex: at,
      ClientStatus: csi.Failed ? 'failed' : 'pending',
      DesiredStatus: 'run',
      TaskStates: { csi },
    })),
  ];
  replies['GET client/fs/logs/a0'] = [200, 'no such pool'];
  return ending(withTimeouts({ volume: 1200 }, () => volumes.create(OWN)));
}
const after = (Type, DisplayMessage, Failed = true) => ({
  State: Failed ? 'dead' : 'pending',
  Failed,
  Events: [{ Type, DisplayMessage, ExitCode: 1 }],
});
const CRASHED = after('Terminated', 'Exit Code: 1');

test.each([
  [
    [after('Driver Failure', 'privileged mode is incompatible with user namespaces.', false)],
    /^plugin lacks userns_mode$/,
  ],
  [[after('Driver Failure', 'Failed to pull `csi:1`')], /^error: The task "csi" .* has no image on worker/],
  [[CRASHED, { State: 'running', Failed: false }], /^error: .*may only be slow/],
])("the plugin's tasks %j end as %s", async (states, expected) => {
  expect(await withPluginTasks(...states)).toMatch(expected);
});

test("a plugin that crashes is the cause, and the evidence has its log but not its job's arguments", async () => {
  expect(await withPluginTasks(CRASHED)).toBe('plugin task failed: Terminated');
  const evidence = await scope.evidence(false);
  expect(evidence.get('plugin-theirs.log')).toContain('no such pool');
  expect(evidence.get('plugin-theirs-tasks.json')).toContain('Exit Code: 1');
  expect([...evidence.values()].join()).not.toContain('hunter2');
  expect(sent(/^GET job\/csi$/)[0].query.get('namespace')).toBe('storage');
});
