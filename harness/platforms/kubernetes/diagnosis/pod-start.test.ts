import { expect, test } from 'vitest';
import { ago, DISK, noAttach, NOW, pod, refused, storageState } from '../samples/storage-state.ts';
import { whyDriverWaits } from './driver-registration.ts';
import { refusalOf, stoppedWorkload, whyPodWaits } from './pod-start.ts';

const state = (more) => storageState({ isExclusive: true, ourDrivers: [DISK], ...more });
const attachment = (seconds, more = {}) => ({
  metadata: { name: 'csi-1', creationTimestamp: ago(seconds) },
  spec: { attacher: DISK, nodeName: 'worker', source: { persistentVolumeName: 'pv' } },
  ...more,
});
const warning = (message, count) => ({ involvedObject: { name: 'pod' }, reason: 'FailedMount', message, count });
const certain = (more, waitedMs = 5000) =>
  whyPodWaits(state(more), 'pod', waitedMs).flatMap((one) => (one.certain && !one.unproven ? one.finding.key : []));

test('a slow, healthy cluster is not blamed', () => {
  expect(certain({}, 60_000)).toEqual([]);
  expect(certain({ attachments: [attachment(20)] }, 60_000)).toEqual([]);
  expect(certain({ ...noAttach, events: [warning('no relationship found', 6)] }, 60_000)).toEqual([]);
});

test('a late step is not blamed while those of other checks are still being taken', () => {
  const taken = attachment(100, { metadata: { name: 'csi-1', creationTimestamp: ago(100), finalizers: ['attacher'] } });
  const timedOut = { ...noAttach, events: [warning('context deadline exceeded', 8)] };
  const [lately, longAgo] = [{ movedAt: NOW - 5000 }, { movedAt: NOW - 25_000 }];

  expect(whyPodWaits(state({ attachments: [taken], ...lately }), 'pod', 100_000)).toEqual([]);
  expect(whyPodWaits(state({ ...timedOut, ...lately }), 'pod', 100_000)).toEqual([]);
  expect(certain({ attachments: [taken], ...longAgo }, 100_000)).toEqual(['attach-error: none']);
  expect(certain({ ...timedOut, ...longAgo }, 100_000)).toEqual(['FailedMount: context deadline exceeded']);
  expect(certain({ ...noAttach, events: [warning('wrong fs type', 6)], ...lately })).toHaveLength(1);
});

test('a volume that was made for another node than the one chosen for its pod is named', () => {
  const [{ claims, volumes }, annotations] = [state(), { 'volume.kubernetes.io/selected-node': 'worker' }];
  const madeFor = (node, seconds) => {
    const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
    const metadata = { ...volumes[0].metadata, creationTimestamp: ago(seconds) };
    return {
      pods: [{ ...pod, spec: { ...pod.spec, nodeName: undefined } }],
      claims: [{ ...claims[0], metadata: { ...claims[0].metadata, annotations } }],
      volumes: [{ metadata, spec: { ...volumes[0].spec, nodeAffinity: { required: { nodeSelectorTerms } } } }],
    };
  };

  expect(certain(madeFor('another', 60), 60_000)).toEqual(['volume-in-wrong-topology']);
  expect(certain(madeFor('another', 1), 60_000)).toEqual([]);
  expect(certain(madeFor('worker', 60), 60_000)).toEqual([]);
});

test("a cluster's clock that is behind ours makes nothing overdue", () => {
  expect(certain({ attachments: [attachment(3600)] }, 2000)).toEqual([]);
});

test('a refused creation ends the wait, whoever was refused', () => {
  const audit = refused('someone', 'create', { resource: 'volumeattachments' });
  expect(certain({ audit })).toEqual(['refused: someone create volumeattachments']);
});

test("a provisioner's refused change to the volume is not why it is not mounted, and the kubelet's refused read is", () => {
  const volume = { resource: 'persistentvolumes', name: 'pv' };
  const [ofSidecar, ofKubelet] = [refused('provisioner', 'patch', volume), refused('system:node:a', 'get', volume)];

  expect(certain({ ...noAttach, audit: ofSidecar })).toEqual([]);
  expect(certain({ ...noAttach, audit: ofKubelet })).toHaveLength(1);
});

test('a refusal that ended before the wait began is history', () => {
  const audit = refused('system:anonymous', 'create', { resource: 'volumeattachments' });
  expect(certain({ audit, now: NOW + 20_000 })).toEqual([]);
});

test('a step is late by its own time, not by that of the steps before it', () => {
  const conditions = [{ type: 'PodScheduled', lastTransitionTime: ago(2) }];
  expect(certain({ pods: [{ ...pod, status: { phase: 'Pending', conditions } }] }, 100_000)).toEqual([]);
  expect(certain({}, 100_000)).toEqual(['no-attachment']);
});

test("a node without losetup is the distribution's fault", () => {
  const events = [warning('exec: "losetup": executable file not found in $PATH', 6)];
  expect(certain({ ...noAttach, events })).toHaveLength(1);
});

test("a bystander's refusals do not end a wait", () => {
  const audit = [
    ...refused('add-on', 'list', { resource: 'persistentvolumes' }),
    ...refused('other', 'patch', { resource: 'volumeattachments', name: 'csi-2' }),
  ];
  expect(certain({ audit, attachments: [attachment(5)] })).toEqual([]);
});

test('an attacher that cannot list is named in place of "no attacher"', () => {
  const attachments = [attachment(45)];
  const audit = refused('attacher', 'list', { resource: 'volumeattachments' });
  const spec = { containers: [{ name: 'csi-attacher', args: [`--csi-address=/plugins/${DISK}/csi.sock`] }] };
  const controllers = { pods: [{ user: 'attacher', spec, denials: [], problems: [] }] };
  expect(certain({ attachments }, 45_000)).toEqual(['no-attacher']);
  expect(certain({ attachments, audit, controllers }, 45_000)).toEqual(['refused: attacher list volumeattachments']);
});

test('a node that attaches for itself is named at once', () => {
  expect(certain({ nodes: [{ metadata: { name: 'worker' } }] }, 1000)).toEqual(['controller-attach-detach-is-off']);
});

test('a warning that we have no name for is reported in its own words', () => {
  expect(certain({ ...noAttach, events: [warning('mount.nfs: not found', 6)] })).toEqual([
    'FailedMount: mount.nfs: not found',
  ]);
});

test("the host's limits and a missing image are errors, not failures", () => {
  expect(() => certain({ ...noAttach, events: [warning('no space left on device', 6)] })).toThrow(/limit of the host/);
  const containerStatuses = [{ state: { waiting: { reason: 'ErrImagePull' } } }];
  expect(() => certain({ pods: [{ ...pod, status: { phase: 'Pending', containerStatuses } }] })).toThrow(/image/);
});

test('only a refusal over the volume counts as one', () => {
  const unscheduled = (message) => ({ ...pod, status: { conditions: [{ message }] } });
  expect(refusalOf(state(), unscheduled('1 node(s) exceed max volume count'))).toMatch(/max volume count/);
  expect(refusalOf(state(), unscheduled('1 Insufficient cpu'))).toBeUndefined();
});

test('a driver is overdue only once it has run for a while', () => {
  const keys = (seconds) => {
    const plugin = { ...pod, status: { containerStatuses: [{ state: { running: { startedAt: ago(seconds) } } }] } };
    const driver = { name: DISK, plugins: [plugin], kubeletDirectory: '/var/lib/kubelet' };
    return whyDriverWaits(state(), driver, 100_000).map(({ finding }) => finding.key);
  };
  expect(keys(10)).toEqual([]);
  expect(keys(40)).toEqual(['driver-never-registered']);
});

test('a full disk is no diagnosis, however seldom it was reported', () => {
  const events = [warning('no space left on device', 3)];
  expect(whyPodWaits(state({ ...noAttach, events }), 'pod', 240_000)).toEqual([]);
});

test('a workload that ended while it held a volume was stopped, unless the host evicted it', () => {
  const seen = (status) => stoppedWorkload(state({ pods: [{ ...pod, status }] }), 'pod').map(({ key }) => key);
  expect(seen({ phase: 'Running' })).toEqual([]);
  expect(seen({ phase: 'Failed' })).toEqual(['workload-was-stopped']);
  expect(stoppedWorkload(state({ pods: [] }), 'pod')).toHaveLength(1);
  expect(() => seen({ phase: 'Failed', message: 'The node was low on resource: memory.' })).toThrow(/of the host/);
});
