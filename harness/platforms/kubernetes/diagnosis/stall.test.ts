import { expect, test } from 'vitest';
import { ago, claim, DISK, noAttach, NOW, refused, storageState, volume } from '../samples/storage-state.ts';
import { stoppedWorkload, whyPodWaits } from './pod-start.ts';
import { csiSourceOf, defaultClassOf } from './storage-classes.ts';
import { whyClaimWaits, whyVolumeStays } from './volume-steps.ts';

const pendingClaim = (driver = DISK) => ({
  metadata: { name: 'new', annotations: { 'volume.kubernetes.io/storage-provisioner': driver } },
  spec: { storageClassName: 'fast', resources: { requests: { storage: '1Gi' } } },
});

/** A user's cluster, with two drivers of theirs. */
function state(more) {
  const csiDrivers = [DISK, 'nfs.acme.test'].map((name) => ({ metadata: { name }, spec: {} }));
  return storageState({ isExclusive: false, ourDrivers: [], claims: [claim, pendingClaim()], csiDrivers, ...more });
}

const attachment = (status, finalizers = ['attacher']) => ({
  metadata: { name: 'csi-1', creationTimestamp: ago(900), finalizers },
  spec: { attacher: DISK, nodeName: 'worker', source: { persistentVolumeName: 'pv' } },
  status,
});
const attached = { attachments: [attachment({ attached: true })] };
const mounting = (more) => ({ ...more, ...noAttach });
const warning = (name, reason, message, count, seconds = 1) => ({
  involvedObject: { name },
  reason,
  message,
  count,
  lastTimestamp: ago(seconds),
});
const refusedTo = (account, ...request) => refused(`system:serviceaccount:storage:${account}`, ...request);

/** As real drivers are deployed: only the node plugin names the driver, and the controller shares its image. */
function driverPods(name, { sidecars = ['provisioner', 'attacher'], ...more } = {}) {
  const plugin = { name: 'plugin', image: `acme/${name}-plugin:1` };
  const pod = (part, spec) => ({
    title: `Pod storage/${name}-${part}`,
    user: `system:serviceaccount:storage:${name}`,
    spec,
    denials: [],
    problems: [],
  });
  return [
    pod('node', {
      containers: [plugin],
      volumes: [{ hostPath: { path: `/var/lib/kubelet/plugins/${name}.acme.test/` } }],
    }),
    {
      ...pod('controller', {
        containers: [plugin, ...sidecars.map((role) => ({ name: role, image: `sig/csi-${role}:1` }))],
      }),
      ...more,
    },
  ];
}
const crash = (container) => ({ kind: 'crash', says: 'keeps exiting', seen: '', certain: true, container });
const controllers = (...pods) => ({ controllers: { pods: pods.flat(), controllerManagerDenials: [] } });

/** The keys with which a wait would fail: now, or with `atLimit` when its time is up. */
const keys = (diagnoses, atLimit = false) =>
  diagnoses.flatMap(({ certain, unproven, finding }) => (!unproven && (certain || atLimit) ? finding.key : []));
const ofPod = (more, seconds, atLimit) => keys(whyPodWaits(state(more), 'pod', seconds * 1000), atLimit);
const ofClaim = (more, seconds) => keys(whyClaimWaits(state(more), 'new', seconds * 1000));

test.each([
  ['an attacher that is at work', { attachments: [attachment()] }],
  [
    'an attacher that may run outside the cluster',
    { attachments: [attachment(undefined, [])], ...controllers(driverPods('disk')[0]) },
  ],
  [
    'an attacher that has not got to it',
    { attachments: [attachment(undefined, [])], ...controllers(driverPods('disk')) },
  ],
  ['a controller manager that we did not start', {}],
  [
    'a mount that times out',
    mounting({ events: [warning('pod', 'FailedMount', 'timed out waiting for the condition', 9)] }),
  ],
])('lateness alone never fails %s', (_, more) => {
  expect(ofPod(more, 600, true)).toEqual([]);
});

test('a slow detach is no failure either', () => {
  const leaving = attachment({ attached: true });
  leaving.metadata.deletionTimestamp = ago(500);
  expect(keys(whyVolumeStays(state({ attachments: [leaving] }), volume, 600_000), true)).toEqual([]);
  expect(keys(whyVolumeStays(state({ attachments: [leaving], ourDrivers: [DISK] }), volume, 100_000))).toEqual([
    'detach-unfinished',
  ]);
});

test.each([
  'Aborted',
  'Unavailable',
  'DeadlineExceeded',
  'Internal: RequestLimitExceeded',
  'Unknown: 429 Too Many Requests',
])('a driver that answers %s is waited for, ours too', (code) => {
  const message = `rpc error: code = ${code} desc = later`;
  for (const ourDrivers of [[], [DISK]]) {
    expect(ofPod({ ourDrivers, attachments: [attachment({ attachError: { message } })] }, 600, true)).toEqual([]);
    expect(ofPod(mounting({ ourDrivers, events: [warning('pod', 'FailedMount', message, 9)] }), 600, true)).toEqual([]);
    expect(ofClaim({ ourDrivers, events: [warning('new', 'ProvisioningFailed', message, 9)] }, 600)).toEqual([]);
  }
});

test('the headline of a warning names the node that gave it', () => {
  const event = { ...warning('pod', 'FailedMount', 'no driver', 8), source: { component: 'kubelet', host: 'worker' } };
  const [{ finding }] = whyPodWaits(state(mounting({ ourDrivers: [DISK], events: [event] })), 'pod', 70_000);
  expect(finding.summary).toBe('The volume was never mounted: kubelet on worker kept reporting FailedMount.');
});

test("an error of another's driver counts once it is final, or has lasted", () => {
  const mount = (message) => mounting({ events: [warning('pod', 'FailedMount', message, 6)] });
  expect(ofPod(mount('code = Internal desc = no device yet'), 60)).toEqual([]);
  expect(ofPod(mount('code = Internal desc = no device yet'), 600, true)).toHaveLength(1);
  expect(ofPod(mount('code = InvalidArgument desc = no such option'), 20)).toHaveLength(1);
  const failing = { attachments: [attachment({ attachError: { message: 'code = Internal' } })] };
  expect([ofPod(failing, 120), ofPod(failing, 300)]).toEqual([[], ['attach-error: code = Internal']]);
});

test("an attachment that waits for another node's detachment names that error too", () => {
  const leaving = attachment({ attached: true, detachError: { message: 'still staged' } });
  leaving.spec.nodeName = 'dead';
  const attachments = [leaving, attachment({ attachError: { message: 'code = Internal' } })];
  expect(whyPodWaits(state({ attachments }), 'pod', 600_000)).toMatchObject([
    { finding: { key: 'attach-error: code = Internal', facts: { detachment: 'from dead fails: still staged' } } },
  ]);
});

test('errors that the driver has got past are no cause', () => {
  const events = [
    warning('pod', 'FailedMount', 'code = InvalidArgument', 6, 60),
    warning('pod', 'FailedMount', 'code = Aborted', 1),
  ];
  expect(ofPod(mounting({ events }), 600, true)).toEqual([]);
});

test('a driver whose provisioner is a pod, and that has no attacher, is failed', () => {
  const pods = controllers(driverPods('disk', { sidecars: ['provisioner'] }), driverPods('nfs'));
  expect(ofPod({ attachments: [attachment(undefined, [])], ...pods }, 45)).toEqual(['no-attacher']);
  // The progress of other volumes does not excuse it.
  expect(ofPod({ attachments: [attachment(undefined, [])], ...pods, movedAt: NOW }, 45)).toEqual(['no-attacher']);
});

test("a call that seatrial's own driver refuses as out of order ends the wait early, and another driver's does not", () => {
  const error = { message: 'rpc error: code = FailedPrecondition desc = still staged' };
  const leaving = attachment({ attached: true, detachError: error });
  leaving.metadata.deletionTimestamp = ago(35);
  const arriving = attachment({ attachError: error });
  arriving.metadata.creationTimestamp = ago(35);
  const verdicts = (ourDrivers) =>
    [
      ...whyVolumeStays(state({ attachments: [leaving], ourDrivers, movedAt: NOW }), volume, 35_000),
      ...whyPodWaits(state({ attachments: [arriving], ourDrivers, movedAt: NOW }), 'pod', 35_000),
    ].flatMap(({ certain, unproven, finding }) => (certain && !unproven ? finding.key : []));
  expect(verdicts([DISK])).toEqual(['detach-unfinished', `attach-error: ${error.message}`]);
  expect(verdicts([])).toEqual([]);
});

test.each([
  'rpc error: code = OutOfRange desc = no',
  'code = InvalidArgument desc = the minimum size is 10 GiB',
  'code = Internal desc = size must be greater than 9',
  'code = InvalidArgument desc = invalid capacity range',
])('a class that makes no volume so small is an error that names the key: %s', (message) => {
  expect(() => ofClaim({ events: [warning('new', 'ProvisioningFailed', message, 1)] }, 2)).toThrow(
    /StorageClass fast makes no volume of 1Gi.*storageClasses: \[\{ name: fast, size: 10Gi/,
  );
});

const UNBOUND = {
  audit: [
    ...refusedTo('nfs', 'list', { resource: 'persistentvolumes' }),
    ...refusedTo('nfs', 'create', { resource: 'persistentvolumes' }),
  ],
};
const refusal = { user: 'nfs', verb: 'list', resource: 'storageclasses', groups: [], count: 0, message: '' };
const deniedPods = driverPods('nfs', { denials: [{ role: 'provisioner', refusal }] });

test.each([
  ['works', {}, []],
  ['keeps exiting', { problems: [crash('provisioner')] }, ['provisioner keeps exiting']],
  ['is refused', { problems: [{ kind: 'refused', certain: true }] }, ['provisioner is refused']],
])("another driver's missing role is not the cause when this provisioner %s", (_, more, causes) => {
  expect(ofClaim({ ...UNBOUND, ...controllers(deniedPods, driverPods('disk', more)) }, 100)).toEqual(causes);
});

test("it is the cause of that driver's own claims", () => {
  const claims = [pendingClaim('nfs.acme.test')];
  const pods = controllers(deniedPods, driverPods('disk'));
  expect(ofClaim({ claims, ...pods }, 40)).toEqual(['refused: nfs list storageclasses']);
  expect(ofClaim({ claims, ...pods, ...UNBOUND }, 10)).toEqual([
    'refused: system:serviceaccount:storage:nfs create persistentvolumes',
  ]);
});

test("the refusal that a claim's event quotes is its cause", () => {
  const quoted =
    'pods is forbidden: User "system:serviceaccount:local:path" cannot create resource "pods" in API group ""';
  const more = {
    claims: [pendingClaim('acme.test/local-path')],
    events: [warning('new', 'ProvisioningFailed', quoted, 2)],
  };
  expect(ofClaim({ ...more, ...UNBOUND, ...controllers(deniedPods) }, 100)).toEqual([
    'refused: system:serviceaccount:local:path create pods',
  ]);
});

test('one replica that keeps exiting beside one that runs is no cause', () => {
  const crashing = driverPods('disk', { problems: [crash('provisioner')] });
  expect(ofClaim(controllers(crashing, driverPods('disk')), 100)).toEqual([]);
});

test('a healthy driver of the same image, which only its class names, does not clear a broken one', () => {
  const [, crashing] = driverPods('disk', { problems: [crash('provisioner')] });
  const [, other] = driverPods('disk');
  crashing.spec.containers[0].args = [`--name=${DISK}`];
  other.spec.containers[0].args = ['--name=other.acme.test'];
  const found = { pods: [crashing, other], provisioners: [DISK, 'other.acme.test'] };
  expect(ofClaim({ csiDrivers: [], controllers: found }, 100)).toEqual(['provisioner keeps exiting']);
});

const exiting = (...containers) =>
  controllers(
    driverPods('disk', {
      sidecars: ['provisioner', 'attacher', 'snapshotter'],
      problems: containers.map(crash),
    }),
  );

test.each([
  ['snapshotter', []],
  ['attacher', []],
  ['provisioner', ['provisioner keeps exiting']],
  ['plugin', ['provisioner keeps exiting']],
])('a claim waits while the %s keeps exiting: %j', (container, causes) => {
  expect(ofClaim(exiting(container), 100)).toEqual(causes);
});

test('a plugin that keeps exiting is not at work, though its last answer was Unavailable', () => {
  const events = [warning('new', 'ProvisioningFailed', 'code = Unavailable desc = EOF', 1, 90)];
  expect(ofClaim({ events, ...exiting('plugin') }, 100)).toEqual(['provisioner keeps exiting']);
});

test('an attacher that keeps exiting is named, under the key that baselines know', () => {
  const untouched = state({ attachments: [attachment(undefined, [])], ...exiting('attacher') });
  const [{ finding }] = whyPodWaits(untouched, 'pod', 60_000);
  expect(finding).toMatchObject({ key: 'no-attacher', summary: expect.stringContaining('keeps exiting') });
});

test("a provisioner that is denied nothing clears the driver, whatever a hosted cluster's copy is denied", () => {
  const claims = [pendingClaim('nfs.acme.test')];
  expect(ofClaim({ claims, ...controllers(deniedPods, driverPods('nfs')) }, 100)).toEqual([]);
});

test.each(['code = ResourceExhausted desc = no room', 'code = Internal desc = Quota SSD_TOTAL_GB exceeded'])(
  "a quota of the user's storage is no failure: %s",
  (message) => {
    const events = [warning('new', 'ProvisioningFailed', message, 9)];
    expect(whyClaimWaits(state({ events }), 'new', 600_000)).toMatchObject([
      { unproven: true, finding: { summary: expect.stringContaining(message) } },
    ]);
    expect(ofPod({ attachments: [attachment({ attachError: { message } })] }, 600, true)).toEqual([]);
  },
);

test('a pod that was preempted or evicted is an error, and one that was otherwise ended is a finding', () => {
  const metadata = { name: 'pod', deletionTimestamp: ago(1) };
  const ended = (reason) =>
    state({ pods: [{ metadata, status: { conditions: [{ type: 'DisruptionTarget', reason }] } }] });
  const preempted = state({ pods: [], events: [warning('pod', 'Preempted', 'Preempted by pod 1 on node worker', 1)] });
  for (const displaced of [ended('PreemptionByScheduler'), ended('EvictionByEvictionAPI'), preempted]) {
    expect(() => stoppedWorkload(displaced, 'pod')).toThrow('The pod pod was taken off its node');
  }
  expect(stoppedWorkload(ended('DeletionByTaintManager'), 'pod')).toHaveLength(1);
});

test("a monitor that may not read the volume's node or pod is not the cause", () => {
  const audit = [
    ...refusedTo('monitor', 'get', { resource: 'nodes', name: 'worker' }),
    ...refusedTo('monitor', 'get', { resource: 'pods', name: 'pod' }),
  ];
  expect([ofPod({ ...attached, audit }, 100), ofPod(mounting({ audit }), 100)]).toEqual([[], []]);
});

test("a node's own broken losetup fails, and a host without loop devices is an error", () => {
  const mapping = (message) =>
    mounting({ ourDrivers: [DISK], events: [warning('pod', 'FailedMapVolume', message, 6)] });
  expect(ofPod(mapping('GetLoopDevice failed: losetup -j /dev/x failed: exit status 1'), 30)).toHaveLength(1);
  expect(() => ofPod(mapping('losetup: cannot find an unused loop device'), 30)).toThrow('limit of the host');
});

test('the default class is the one that the API server takes', () => {
  const made = (name, seconds, prefix = 'storageclass') => ({
    metadata: {
      name,
      creationTimestamp: ago(seconds),
      annotations: { [`${prefix}.kubernetes.io/is-default-class`]: 'true' },
    },
  });
  const nameOf = (...classes) => defaultClassOf(classes)?.metadata.name;
  expect(nameOf({ metadata: { name: 'plain' } })).toBeUndefined();
  expect(nameOf(made('beta', 1, 'storageclass.beta'))).toBe('beta');
  expect(nameOf(made('old', 9), made('z', 1), made('b', 1))).toBe('b');
});

test('a volume of a class with an in-tree name is followed to its CSI driver', () => {
  const inTree = {
    metadata: { name: 'pv', annotations: { 'pv.kubernetes.io/migrated-to': DISK } },
    spec: { awsElasticBlockStore: { fsType: 'ext4' } },
  };
  expect(csiSourceOf(inTree)).toEqual({ driver: DISK, fsType: 'ext4' });
  expect(csiSourceOf({ spec: { hostPath: {} } })).toBeUndefined();
  const attachments = [attachment({ attachError: { message: 'code = PermissionDenied' } })];
  expect(ofPod({ volumes: [inTree], attachments }, 100)).toEqual(['attach-error: code = PermissionDenied']);
});
