import { expect, it } from 'vitest';
import { whyNoPods, whyPodCannotStart } from './workload-start.ts';

const START = Date.parse('2025-01-01T00:00:00Z');
const at = (seconds) => new Date(START + seconds * 1000).toISOString();
const node = (taints = [], labels = {}) => ({ metadata: { labels }, spec: { taints } });
const around = (more = {}) => ({ events: [], nodes: [node()], now: START + 60_000, ...more });
const event = (reason, message, last = 30) => ({
  reason,
  message,
  involvedObject: { uid: 'it' },
  firstTimestamp: at(0),
  lastTimestamp: at(last),
});
const pod = (status, spec = {}) => ({
  metadata: { uid: 'it', creationTimestamp: at(0) },
  spec: { restartPolicy: 'Always', containers: [{ name: 'main', image: 'example.test/a:1' }], ...spec },
  status: { phase: 'Pending', ...status },
});
const waiting = (reason, message, more = {}) => ({
  name: 'main',
  restartCount: 0,
  state: { waiting: { reason, message } },
  ...more,
});
const withContainers = (...containerStatuses) => pod({ containerStatuses });
const exited = (restartCount, seconds, more = {}) =>
  waiting('CrashLoopBackOff', '', {
    restartCount,
    lastState: { terminated: { exitCode: 1, reason: 'Error', startedAt: at(seconds), ...more } },
  });

it.each([
  ['failed to resolve reference "example.test/a:1": example.test/a:1: not found', 'image', true],
  ['pull access denied, repository does not exist or may require authorization', 'image', true],
  ['dial tcp: lookup example.test on 10.0.0.1:53: no such host', 'registry', true],
  ['dial tcp: lookup example.test on 10.0.0.1:53: server misbehaving', 'registry', false],
  ['429 Too Many Requests', 'late', false],
  ['write /var/lib/containerd: no space left on device', 'host', false],
])('judges the pull that says %s', (said, kind, certain) => {
  const events = [event('Failed', `Failed to pull image "example.test/a:1": ${said}`)];
  const backOff = withContainers(waiting('ImagePullBackOff', 'Back-off pulling image'));
  expect(whyPodCannotStart(backOff, around({ events }))).toMatchObject({ kind, certain });
});

it.each([
  ['a few exits', exited(2, 30), 0, false],
  ['a loop', exited(3, 31), 0, true],
  ['a loop while something else is starting', exited(5, 31), Infinity, false],
  ['a loop that has not been tried since something else came up', exited(3, 31), START + 40_000, false],
  ['no such program', exited(0, 0, { message: 'exec: "a": executable file not found in $PATH' }), Infinity, true],
])('judges %s', (_, status, settledAt, certain) => {
  expect(whyPodCannotStart(withContainers(status), around({ settledAt }))).toMatchObject({ kind: 'crash', certain });
});

it('blames the missing image of one container, and not the exits of the one beside it', () => {
  const both = withContainers({ ...exited(9, 50), name: 'sidecar' }, waiting('ErrImageNeverPull', ''));
  expect(whyPodCannotStart(both, around())).toMatchObject({ kind: 'registry', container: 'main' });
});

it('finds nothing in a pod that has ended well, or in an init container that has', () => {
  expect(whyPodCannotStart(pod({ phase: 'Succeeded' }), around())).toBeUndefined();
  const initContainerStatuses = [{ name: 'init', restartCount: 5, state: { terminated: { exitCode: 0 } } }];
  const starting = pod({ initContainerStatuses }, { initContainers: [{ name: 'init' }] });
  expect(whyPodCannotStart(starting, around())).toMatchObject({ kind: 'late' });
});

it('names a missing Secret or ConfigMap, once nothing is starting that could make it', () => {
  const variable = withContainers(waiting('CreateContainerConfigError', 'secret "key" not found'));
  expect(whyPodCannotStart(variable, around())).toMatchObject({
    lacks: { kind: 'Secret', name: 'key' },
    certain: true,
  });
  const events = [event('FailedMount', 'MountVolume.SetUp failed for volume "v" : configmap "settings" not found')];
  expect(
    whyPodCannotStart(withContainers(waiting('ContainerCreating')), around({ events, settledAt: Infinity })),
  ).toMatchObject({ lacks: { kind: 'ConfigMap', name: 'settings' }, certain: false });
});

const taint = (key) => ({ key, effect: 'NoSchedule' });
it.each([
  [[node([taint('a')]), node([taint('b')])], {}, '', { key: 'taint a:NoSchedule, b:NoSchedule', certain: true }],
  [[node([taint('a')]), node([taint('node.kubernetes.io/not-ready')])], {}, '', { kind: 'late' }],
  [[node([taint('a')])], { tolerations: [{ operator: 'Exists' }] }, 'unbound claims', { kind: 'late' }],
  [[node([taint('a')]), node()], { nodeSelector: { gpu: 'yes' } }, '', { key: 'no node gpu=yes', certain: true }],
  [[node([taint('a')]), node()], {}, "1 had a taint, 1 didn't match pod anti-affinity rules", { kind: 'late' }],
  [[node([taint('a')]), node()], {}, "1 had a taint, 1 didn't match node affinity/selector", { kind: 'placement' }],
  [[node()], {}, '1 Insufficient cpu', { kind: 'host', certain: false }],
])('judges an unscheduled pod on %j with %j and "%s"', (nodes, spec, said, expected) => {
  const conditions = [{ type: 'PodScheduled', reason: 'Unschedulable', message: `0/2 nodes are available: ${said}.` }];
  expect(whyPodCannotStart(pod({ conditions }, spec), around({ nodes }))).toMatchObject(expected);
});

it.each([
  ['pods "a" is forbidden: violates PodSecurity "restricted:latest"', 5, 0, 'refused', true],
  ['pods "a" is forbidden: violates PodSecurity "restricted:latest"', 5, START + 10_000, 'refused', false],
  ['failed calling webhook "a.example.test": connection refused', 5, 0, 'refused', false],
  ['failed calling webhook "a.example.test": connection refused', 20, 0, 'refused', true],
  ['pods "a" is forbidden: error looking up service account a/b: serviceaccount "b" not found', 1, 0, 'missing', true],
  ['etcdserver: request timed out', 40, 0, 'refused', false],
])('judges the refusal %s, last seen after %d s', (said, last, settledAt, kind, certain) => {
  const events = [event('FailedCreate', `Error creating: ${said}`, last)];
  expect(whyNoPods([{ metadata: { uid: 'it' } }], around({ events, settledAt }))).toMatchObject({ kind, certain });
  expect(whyNoPods([{ metadata: { uid: 'another' } }], around({ events }))).toBeUndefined();
});

it('names a pause image that the node cannot pull', () => {
  const said = 'failed to get sandbox image "rancher/mirrored-pause:3.6": dial tcp: lookup example.test: no such host';
  const creating = withContainers(waiting('ContainerCreating', ''));
  expect(whyPodCannotStart(creating, around({ events: [event('FailedCreatePodSandBox', said)] }))).toMatchObject({
    kind: 'registry',
    key: 'pause image',
    certain: true,
  });
});
