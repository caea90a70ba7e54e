import { expect, it } from 'vitest';
import { brokenNetwork } from '../../../distributions/broken-network.ts';
import { isDecided } from '../../workload-state.ts';
import { surveyWorkloads } from './survey.ts';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
const named = (name, owner, more = {}) => ({
  namespace: 'kube-system',
  name,
  uid: name,
  creationTimestamp: ago(60),
  ownerReferences: owner && [{ kind: owner.kind, uid: owner.metadata.uid, controller: true }],
  ...more,
});
const controller = (kind, name, spec = { replicas: 1 }, status = {}) => ({ kind, metadata: named(name), spec, status });
const pod = (owner, status, spec = {}, more = {}) => ({
  kind: 'Pod',
  metadata: named(`${owner?.metadata.name ?? 'bare'}-0`, owner, more),
  spec: { nodeName: 'worker', restartPolicy: 'Always', containers: [{ name: 'main' }], ...spec },
  status,
});
const container = (phase, more) => ({ phase, containerStatuses: [{ name: 'main', restartCount: 0, ...more }] });
const running = (seconds, more) => container('Running', { state: { running: { startedAt: ago(seconds) } }, ...more });
const ready = (seconds, more) => ({
  ...running(seconds, more),
  conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: ago(seconds) }],
});
const lastRun = (from, to) => ({ terminated: { exitCode: 1, startedAt: ago(from), finishedAt: ago(to) } });
const crashing = container('Running', { restartCount: 3, state: { waiting: {} }, lastState: lastRun(10, 10) });
const unscheduled = (message) => ({ phase: 'Pending', conditions: [{ reason: 'Unschedulable', message }] });

const conditions = [{ type: 'Ready', message: 'NetworkPluginNotReady' }];
const worker = { kind: 'Node', metadata: { name: 'worker' }, status: { conditions } };
function survey(objects, addOns = []) {
  const kube = {
    list: async ({ kind }) => [worker, ...objects].filter((object) => object.kind === kind),
    get: async ({ kind, name }) => objects.find((object) => object.kind === kind && object.metadata.name === name),
  };
  return surveyWorkloads(kube, addOns, ['worker']);
}
async function judged(...objects) {
  const { system } = await survey(objects);
  const words = system.map(({ problem, remark }) =>
    problem ? `${problem.kind}${problem.certain ? '!' : '?'}` : (remark ?? 'up'),
  );
  return [...words, isDecided(system) ? 'decided' : 'open'].join(' ');
}

const [app, db] = ['app', 'db'].map((name) => controller('StatefulSet', name));

it.each([
  ['is still starting', running(20), 'crash? late? open'],
  ['came up after its last try', ready(16), 'crash? up open'],
  ['has been up for long', ready(50), 'crash! up decided'],
])('judges a crash loop beside a workload that %s', async (_, status, expected) => {
  expect(await judged(app, pod(app, crashing), db, pod(db, status))).toBe(expected);
});

it('does not wait for ever for a workload that may itself wait for the broken one', async () => {
  const stuck = pod(db, running(100), {}, { creationTimestamp: ago(100) });
  expect(await judged(app, pod(app, crashing), db, stuck)).toBe('crash! late? decided');
  expect(await judged(db, stuck)).toBe('late? open');
});

it('does not take the moment between two exits for health', async () => {
  expect(await judged(app, pod(app, ready(2)))).toBe('late? open');
  expect(await judged(app, pod(app, ready(20, { lastState: lastRun(60, 30) })))).toBe('late? open');
});

it('judges a Job by how it ends', async () => {
  const job = (type) => controller('Job', 'job', {}, { conditions: type && [{ type, status: 'True' }] });
  const failed = pod(job(), container('Failed', { state: lastRun(50, 50) }), { restartPolicy: 'Never' });
  expect(await judged(job('Complete'), failed)).toBe('up decided');
  expect(await judged(job(), failed)).toBe('crash? open');
  expect(await judged(job('Failed'), failed)).toBe('crash! decided');
  expect(await judged(job(), pod(job(), ready(50)))).toBe('late? open');
  expect(await judged(pod(undefined, { phase: 'Succeeded' }))).toBe('up decided');
});

it("leaves out seatrial's own workloads, and the pods of made-up nodes", async () => {
  const proxy = controller('DaemonSet', 'proxy', {}, { desiredNumberScheduled: 2, currentNumberScheduled: 2 });
  const ours = { ...app, metadata: named('app', undefined, { labels: { 'seatrial.test/run': 'seatrial' } }) };
  const elsewhere = pod(proxy, { phase: 'Pending' }, { nodeName: 'made-up' });
  expect(await judged(proxy, pod(proxy, ready(50)), elsewhere, ours, pod(ours, crashing))).toBe('up decided');
});

it('only remarks on replicas that have no room', async () => {
  const spare = pod(app, unscheduled("1 didn't match pod anti-affinity rules"), { nodeName: undefined });
  expect(await judged(app, pod(app, ready(50)), spare)).toMatch(/^has more replicas.* decided$/);
});

it('blames a missing Secret only while it is missing', async () => {
  const waiting = { reason: 'CreateContainerConfigError', message: 'secret "key" not found' };
  const lacking = pod(app, container('Pending', { state: { waiting } }));
  expect(await judged(app, lacking)).toBe('missing! decided');
  expect(await judged(app, lacking, { kind: 'Secret', metadata: { name: 'key' } })).toBe('late? open');
});

it("gives a start up only for the network's own DaemonSet", async () => {
  const broken = async (path) => {
    const set = controller('DaemonSet', 'set', { template: { spec: { volumes: [{ hostPath: { path } }] } } });
    const addOns = [{ kind: 'DaemonSet', namespace: 'kube-system', name: 'set' }];
    return brokenNetwork(await survey([set, pod(set, crashing)], addOns));
  };
  expect(await broken('/etc/cni/net.d')).toMatchObject({ whose: 'own' });
  expect(await broken('/var/lib/kubelet/plugins')).toBeUndefined();
});

it.each([
  ['host10203040', 1],
  ['pool-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f', 1],
  ['seatrial-cloud-st0a1b2c3d-node', 0],
])("judges the workload %s unless its name is one of seatrial's", async (name, count) => {
  expect((await survey([controller('StatefulSet', name)])).system).toHaveLength(count);
});
