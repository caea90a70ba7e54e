import { expect, test } from 'vitest';
import { allocationSchema, evaluationSchema, volumeSchema } from '../objects.ts';
import { absentInstances, attachedNodes, healthyNodes, refusedCalls, staleClaims } from './stalls.ts';
import { taskFailures, unplacedJob, unpublishesInFlight, volumeRefusal, wasStopped } from './stalls.ts';

const TAKEN = 'CSI volume seatrial-st0123abcd-1 has exhausted its available writer claims';

function evaluation(ModifyIndex, ...reasons) {
  const ConstraintFiltered = Object.fromEntries(
    ['${node.unique.id} set_contains_any 1f', ...reasons].map((one) => [one, 1]),
  );
  return evaluationSchema.parse({ ModifyIndex, FailedTGAllocs: { probe: { ConstraintFiltered } } });
}

function allocation(fields, ...Events) {
  const TaskStates = { probe: { State: 'dead', Failed: true, Events } };
  const plain = { ID: 'a', Name: 'job.probe[0]', NodeName: 'worker', ClientStatus: 'running', DesiredStatus: 'run' };
  return allocationSchema.parse({ ...plain, TaskStates, ...fields });
}

test('only a volume that is taken counts as a refusal, by the latest evaluation', () => {
  expect(volumeRefusal([evaluation(2, TAKEN), evaluation(1, 'missing drivers')])).toBe(TAKEN);
  expect(volumeRefusal([evaluation(1, TAKEN), evaluation(2, 'missing drivers')])).toBeUndefined();
});

test('a job that is not placed has a stable cause, which is certain only when it lasts', () => {
  expect(unplacedJob([evaluation(1, TAKEN)], 1000)).toMatchObject([
    { certain: false, finding: { key: 'not placed: CSI volume seatrial-* has exhausted its available writer claims' } },
  ]);
  expect(unplacedJob([evaluation(1, 'missing drivers')], 20_000)).toMatchObject([{ certain: true }]);
});

test("the job's own constraint, and a full node, are not the cluster's fault", () => {
  expect(unplacedJob([evaluation(1)], 100_000)).toEqual([]);
});

test('a task failure names its event and the setting, and a failed pull is no finding', () => {
  const failed = (DisplayMessage) => taskFailures(allocation({}, { Type: 'Driver Failure', DisplayMessage }));
  expect(failed('Docker privileged mode is disabled on this Nomad agent')).toMatchObject([
    { key: 'task failed: probe: Driver Failure', fix: expect.stringContaining('allow_privileged') },
  ]);
  expect(failed('Failed to pull `probe:1`')).toEqual([]);
  expect(taskFailures(allocation({}, { Type: 'Terminated', DisplayMessage: 'Exit Code: 0' }))).toEqual([]);
});

test('a plugin is healthy on a node only through the allocation that is meant to run there', () => {
  const plugin = { Controllers: {}, Nodes: { n: { AllocID: 'a', Healthy: true } } };
  expect(healthyNodes(plugin, [allocation({})])).toEqual(['worker']);
  expect(healthyNodes(plugin, [allocation({ DesiredStatus: 'stop' }), allocation({ ID: 'b' })])).toEqual([]);
});

test('a claim is stale when its allocation has ended or is gone', () => {
  const claimed = (...Allocations) =>
    volumeSchema.parse({ ExternalID: 'v', PluginID: 'p', WriteAllocs: { a: null }, Allocations });
  expect(staleClaims(claimed(allocation({})), 60_000)).toEqual([]);
  expect(staleClaims(claimed(allocation({ ClientStatus: 'complete' })), 1000)).toMatchObject([{ certain: false }]);
  expect(staleClaims(claimed(), 60_000)).toMatchObject([{ certain: false }]);
  expect(staleClaims(claimed(), 180_000)).toMatchObject([{ certain: true }]);

  const keyAfter = (DisplayMessage) => {
    const failed = allocation({ ClientStatus: 'failed' }, { Type: 'Setup Failure', DisplayMessage });
    return staleClaims(claimed(failed), 15_000).map(({ finding, certain }) => [finding.key, certain]);
  };
  expect(keyAfter('failed to find storage provider info for client')).toEqual([['claimed without its plugin', true]]);
  expect(keyAfter('no space for the task directory')).toEqual([['claim outlives its allocation', false]]);

  const lost = claimed(allocation({ ClientStatus: 'lost', NodeID: 'old' }));
  expect(staleClaims(lost, 180_000)).toMatchObject([{ finding: { key: 'claim outlives its allocation' } }]);
  expect(staleClaims(lost, 60_000, false, { ids: ['old'], failedReleases: 3 })).toMatchObject([
    { certain: false, finding: { key: 'claim outlives its client', summary: expect.stringContaining('worker') } },
  ]);
  const looping = { ids: ['old'], failedReleases: 300 };
  expect(staleClaims(lost, 15_000, false, looping)).toMatchObject([{ certain: true }]);
  expect(staleClaims(lost, 15_000, false, { ...looping, ids: ['another'] })).toMatchObject([{ certain: false }]);
});

const call = (method, node, code = 'OK') => ({ method, node, code, volume: 'v' });

test('a refused call is forgotten once the plugin accepts it', () => {
  const refused = call('NodeStageVolume', 'one', 'FailedPrecondition');
  expect(refusedCalls([refused])).toMatchObject([{ certain: false }]);
  expect(refusedCalls(Array(4).fill(refused))).toMatchObject([{ certain: true }]);
  expect(refusedCalls([refused, call('NodeStageVolume', 'one')])).toEqual([]);
});

test('attachments follow the calls that succeeded', () => {
  const calls = [
    call('ControllerPublishVolume', 'one'),
    call('ControllerPublishVolume', 'two'),
    call('ControllerPublishVolume', 'three', 'FailedPrecondition'),
    call('ControllerUnpublishVolume', 'one'),
  ];
  expect(attachedNodes(calls)).toEqual(['two']);
  expect(attachedNodes([...calls, call('ControllerUnpublishVolume', undefined)])).toEqual([]);
});

test("the leader's unpublish calls are counted, and its other calls and idle watchers are not", () => {
  const stack = (count, ...frames) =>
    [`${count} @ 0x1 0x2`, ...frames.map((name) => `#\t0x1\tgithub.com/hashicorp/nomad/${name}+0x1b4\tfile.go:1`)].join(
      '\n',
    );
  const waiting = 'nomad.(*CSIVolume).serializedControllerRPC';
  const others = [
    stack(9, 'nomad/volumewatcher.(*volumeWatcher).watch'),
    stack(4, waiting, 'nomad.(*CSIVolume).Create'),
  ];
  const profile = (...stacks) => `goroutine profile: total 16\n${stacks.join('\n\n')}\n`;

  expect(unpublishesInFlight(profile(stack(3, waiting, 'nomad.(*CSIVolume).Unpublish'), ...others))).toBe(3);
  expect(unpublishesInFlight(profile(...others))).toBe(0);
  expect(unpublishesInFlight('Permission denied')).toBe(0);
});

test('a plugin without a controller is blamed, once Nomad has had time to find one', () => {
  const plugin = { Controllers: {}, Nodes: { a: { Healthy: true } } };
  expect(absentInstances(plugin, 1000)).toMatchObject([
    { certain: false, finding: { key: 'plugin has no controller' } },
  ]);
  expect(absentInstances(plugin, 60_000)).toMatchObject([{ certain: true }]);
});

test("a starved daemon and the probe's own error are no findings, and a killed task is one", () => {
  const findings = (event) => taskFailures(allocation({}, { DisplayMessage: '', ...event }));
  expect(findings({ Type: 'Driver Failure', DisplayMessage: 'context deadline exceeded' })).toEqual([]);
  expect(findings({ Type: 'Terminated', ExitCode: 2 })).toEqual([]);
  expect(findings({ Type: 'Terminated', ExitCode: 137 })).toMatchObject([{ key: 'task failed: probe: Terminated' }]);
});

test('a workload whose client was lost does not count as stopped', () => {
  expect(wasStopped(allocation({ ClientStatus: 'complete' }), 'probe')).toBe(true);
  expect(wasStopped(allocation({ ClientStatus: 'lost' }), 'probe')).toBe(false);
  const back = { ClientStatus: 'complete', DesiredDescription: 'alloc is lost since its node is down' };
  expect(wasStopped(allocation(back), 'probe')).toBe(false);
});

test('the cause is named, and not what followed from it in the task or its sibling', () => {
  const event = (Type, DisplayMessage, ExitCode = 0) => ({ Type, DisplayMessage, ExitCode });
  const keys = (probe, keeper) =>
    taskFailures({ NodeName: 'worker', TaskStates: { probe: { Events: probe }, keeper: { Events: keeper } } }).map(
      ({ key }) => key,
    );
  const setUp = event('Setup Failure', 'controller publish: failed to find storage provider info for client');
  const noMount = event('Task hook failed', 'volumes: No CSI Mount Point found for volume: data');
  const sibling = event('Sibling Task Failed', 'Task\'s sibling "probe" failed');

  expect(new Set(keys([setUp, noMount], [setUp, sibling]))).toEqual(new Set(['claimed without its plugin']));
  expect(keys([noMount], [sibling])).toEqual(['task failed: probe: Task hook failed']);
  expect(keys([event('Terminated', 'Exit Code: 2', 2)], [sibling])).toEqual([]);
});

test.each([{ DesiredStatus: 'evict' }, { DesiredDescription: 'alloc is being migrated' }])(
  'an allocation that ended with %j shows no fault',
  (fields) => {
    const killed = { Type: 'Terminated', DisplayMessage: 'Exit Code: 137', ExitCode: 137 };
    const ended = allocation({ ClientStatus: 'failed', ...fields }, killed);
    expect([wasStopped(ended, 'probe'), taskFailures(ended)]).toEqual([false, []]);
  },
);

test.each(['Aborted', 'Unavailable', 'DeadlineExceeded'])('a plugin that answers %s has refused nothing', (code) => {
  expect(refusedCalls(Array(9).fill(call('NodeStageVolume', 'one', code)))).toMatchObject([{ unproven: true }]);
  const DisplayMessage = `rpc error: code = ${code} desc = pending`;
  expect(taskFailures(allocation({}, { Type: 'Setup Failure', DisplayMessage }))).toEqual([]);
});

test("the user's plugin may be slow to free a volume or to start", () => {
  expect(unplacedJob([evaluation(1, TAKEN)], 100_000, true)).toMatchObject([{ unproven: true }]);
  const starting = { Controllers: {}, ControllersExpected: 1, Nodes: { a: { Healthy: true } } };
  expect(absentInstances(starting, 100_000)).toMatchObject([{ unproven: true }]);
});
