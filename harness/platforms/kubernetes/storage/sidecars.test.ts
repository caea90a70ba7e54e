import { expect, test, vi } from 'vitest';
import { whyPodWaits } from '../diagnosis/pod-start.ts';
import { roleOf } from '../diagnosis/sidecar-roles.ts';
import { whySidecarIsSilent } from '../diagnosis/sidecar-trouble.ts';
import { whyClaimWaits, whyVolumeIsKept } from '../diagnosis/volume-steps.ts';
import { ago, claim, DISK, noAttach, storageState, volume } from '../samples/storage-state.ts';
import { servingPods } from './driver-evidence.ts';
import { findControllers } from './sidecars.ts';

// RBAC is the only authorizer here, and is asked only about what no binding allows.
vi.mock('../access/raw-client.ts', () => ({ decide: async () => ({ allowed: false }) }));

const USER = 'system:serviceaccount:storage:csi';
const SOCKETS = `/var/lib/kubelet/plugins/${DISK}`;
const running = { state: { running: { startedAt: ago(600) } }, restartCount: 0 };
const exit = { exitCode: 1, startedAt: ago(5), finishedAt: ago(5) };
const crashing = {
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: { terminated: exit },
  restartCount: 4,
};
const plugin = { name: 'plugin', image: 'acme/disk:1' };
const sidecar = (role, ...args) => ({ name: role, image: `sig/csi-${role}:1`, args });

function workload(kind, name, spec, statuses = {}) {
  const metadata = { namespace: 'storage', name };
  const ownerReferences = [kind === 'Deployment' ? { kind: 'ReplicaSet', name: `${name}-5d9` } : { kind, name }];
  const containerStatuses = spec.containers.map((one) => ({ name: one.name, ...(statuses[one.name] ?? running) }));
  return [
    { kind, metadata, spec: { template: { spec } } },
    {
      kind: 'Pod',
      metadata: { ...metadata, name: `${name}-x`, ownerReferences, creationTimestamp: ago(900) },
      spec: { ...spec, nodeName: 'worker', restartPolicy: 'Always' },
      status: { phase: 'Running', containerStatuses },
    },
  ];
}

const controller = (sidecars = [sidecar('provisioner')], statuses) =>
  workload('Deployment', 'controller', { serviceAccountName: 'csi', containers: [plugin, ...sidecars] }, statuses);

function nodePlugin(
  { announced = `${SOCKETS}/csi.sock`, registry = '/var/lib/kubelet/plugins_registry/' } = {},
  statuses,
) {
  const registrar = {
    name: 'node-driver-registrar',
    args: ['--csi-address=/csi/csi.sock', '--kubelet-registration-path=$(SOCKET)'],
    env: [{ name: 'SOCKET', value: announced }],
    volumeMounts: ['csi', 'registration'].map((name) => ({ name, mountPath: `/${name}` })),
  };
  const volumes = Object.entries({ csi: SOCKETS, registration: registry }).map(([name, path]) => ({
    name,
    hostPath: { path },
  }));
  return workload('DaemonSet', 'node', { containers: [plugin, registrar], volumes }, statuses);
}

const GRANTS = {
  '': ['persistentvolumes', 'persistentvolumeclaims', 'persistentvolumeclaims/status'],
  'storage.k8s.io': ['storageclasses', 'volumeattachments', 'volumeattachments/status'],
  'snapshot.storage.k8s.io': ['volumesnapshotcontents', 'volumesnapshotclasses'],
};

/** `without` is a verb or a resource. */
function access(without, moreRules = []) {
  const kept = (all) => all.filter((one) => one !== without);
  const verbs = kept(['list', 'create', 'delete', 'patch']);
  const rules = Object.entries(GRANTS).map(([group, all]) => ({ apiGroups: [group], resources: kept(all), verbs }));
  const subjects = [{ kind: 'ServiceAccount', namespace: 'storage', name: 'csi' }];
  const metadata = { name: 'csi' };
  return [
    { kind: 'ClusterRole', metadata, rules: [...rules, ...moreRules] },
    { kind: 'ClusterRoleBinding', metadata, roleRef: { kind: 'ClusterRole', name: 'csi' }, subjects },
  ];
}

const warning = (involvedObject, reason, message, count) => ({
  kind: 'Event',
  involvedObject,
  reason,
  message,
  count,
  firstTimestamp: ago(60),
  lastTimestamp: ago(1),
});
const registered = { csiNodes: [{ metadata: { name: 'worker' }, spec: { drivers: [{ name: DISK }] } }] };
const pending = { metadata: { name: 'new', annotations: { 'volume.kubernetes.io/storage-provisioner': DISK } } };

async function cluster(objects, { log = '', ...more } = {}) {
  const list = async ({ kind }) => objects.flat().filter((one) => one.kind === kind);
  const collect = async (selector, pick) => (await list(selector)).flatMap(pick);
  const controllers = await findControllers({ list, collect, listIfServed: list, podLog: async () => log }, [], true);
  const ours = { isExclusive: true, ourDrivers: [], kubeletDirectory: '/var/lib/kubelet' };
  const events = controllers.volumeWarnings;
  return storageState({ ...ours, ...noAttach, claims: [claim, pending], events, controllers, ...more });
}

const causes = (diagnoses) => diagnoses.flatMap((one) => (one.certain && !one.unproven ? one.finding : []));
const keys = (diagnoses) => causes(diagnoses).map(({ key }) => key);
const silent = async (role, objects, more) =>
  keys(whySidecarIsSilent(await cluster(objects, more), DISK, role, 40_000));
const forbidden = (verb, resource) =>
  `E0101 failed: User \\"${USER}\\" cannot ${verb} resource \\"${resource}\\" in API group \\"\\"`;

test.each([
  [{ name: 'a', image: 'registry.example/sig/csi-resizer:v1' }, 'resizer'],
  [{ name: 'csi-snapshotter', image: 'registry.example/payload@sha256:0' }, 'snapshotter'],
  [{ name: 'a', image: 'acme/all:1', command: ['/bin/csi-attacher'] }, 'attacher'],
  [{ name: 'a', image: 'acme/all:1', args: ['-volume-name-prefix', 'pv'] }, 'provisioner'],
  [{ name: 'snapshot-controller', image: 'sig/snapshot-controller:v8' }, 'snapshot-controller'],
  [{ name: 'operator', image: 'acme/csi-snapshot-controller-operator:1' }, undefined],
  [{ name: 'nanny', image: 'autoscaling/addon-resizer:1' }, undefined],
])('%j is the %s', (container, role) => {
  expect(roleOf(container)).toBe(role);
});

test('one StatefulSet with all sidecars and their roles gets no cause', async () => {
  const roles = ['provisioner', 'attacher', 'resizer', 'snapshotter'];
  const containers = [{ ...plugin, args: [`--drivername=${DISK}`] }, ...roles.map((role) => sidecar(role))];
  const objects = [workload('StatefulSet', 'all', { serviceAccountName: 'csi', containers }), access()];
  for (const role of roles) expect(await silent(role, objects)).toEqual([]);
  expect(whyPodWaits(await cluster(objects, registered), 'pod', 200_000)).toEqual([]);
});

test('a provisioner that is no CSI sidecar is held to no table of needs', async () => {
  const containers = [{ name: 'local-path-provisioner', image: 'rancher/local-path-provisioner:v1' }];
  const claims = [
    { metadata: { name: 'new', annotations: { 'volume.kubernetes.io/storage-provisioner': 'rancher.io/local-path' } } },
  ];
  const stateOf = (statuses) => cluster([workload('Deployment', 'local-path', { containers }, statuses)], { claims });
  expect(whyClaimWaits(await stateOf(), 'new', 200_000)).toEqual([]);
  const broken = await stateOf({ 'local-path-provisioner': crashing });
  expect(keys(whyClaimWaits(broken, 'new', 40_000))).toEqual(['provisioner keeps exiting']);
});

test.each([
  ['resizer', 'persistentvolumeclaims/status', 'patch persistentvolumeclaims/status'],
  ['snapshotter', 'volumesnapshotclasses', 'list volumesnapshotclasses.snapshot.storage.k8s.io'],
])('the %s is judged by its own needs', async (role, without, request) => {
  const objects = [nodePlugin(), controller([sidecar('provisioner'), sidecar(role)]), access(without)];
  expect(await silent(role, objects)).toEqual([`refused: ${USER} ${request}`]);
  expect(await silent('provisioner', objects)).toEqual([]);
});

test('leases are needed with leader election, and a rule for a named one may do', async () => {
  const lease = {
    apiGroups: ['coordination.k8s.io'],
    resources: ['leases'],
    resourceNames: ['x'],
    verbs: ['get', 'update'],
  };
  const of = (flag, rules) =>
    silent('resizer', [nodePlugin(), controller([sidecar('resizer', flag)]), access('', rules)]);
  expect(await of('--leader-election')).toHaveLength(3);
  expect(await of('--leader-election=false')).toEqual([]);
  expect(await of('--leader-election', [lease])).toEqual([]);
});

test('a missing sidecar is certain only where every pod can be seen and told apart', async () => {
  const objects = [nodePlugin(), controller(), access()];
  const renamed = controller([{ name: 'helper', image: 'acme/helper:1', args: ['--csi-address=/csi/csi.sock'] }]);
  expect(await silent('resizer', objects)).toEqual(['no-resizer']);
  expect(await silent('snapshot-controller', objects)).toEqual(['no-snapshot-controller']);
  expect(await silent('resizer', objects, { isExclusive: false })).toEqual([]);
  expect(await silent('resizer', [nodePlugin(), renamed])).toEqual([]);
  expect(await silent('resizer', [nodePlugin(), controller([sidecar('resizer')])[0], access()])).toEqual([]);
  expect(await silent('resizer', [])).toEqual([]);
});

test('a provisioner that may not take off its finalizer stops deletion, and not provisioning', async () => {
  const objects = [nodePlugin(), controller(), access('patch')];
  const state = await cluster(objects, { log: forbidden('patch', 'persistentvolumes') });
  expect(causes(whyVolumeIsKept(state, 'pv', 40_000))).toMatchObject([
    { key: `refused: ${USER} patch persistentvolumes`, fix: expect.stringContaining('to the ClusterRole csi') },
  ]);
  expect(whyClaimWaits(state, 'new', 40_000)).toEqual([]);
  // Old releases set no finalizer.
  expect(keys(whyVolumeIsKept(await cluster(objects), 'pv', 200_000))).toEqual([]);
});

test.each([
  ['rpc error: code = PermissionDenied desc = no', 40, 1],
  ['rpc error: code = Internal desc = no', 120, 0],
  ['rpc error: code = Internal desc = no', 300, 1],
  ['rpc error: code = Aborted desc = busy', 300, 0],
  ['persistentvolume pv is still attached to node worker', 300, 0],
])('a deletion that keeps ending in "%s" has, after %d s, %d cause', async (message, seconds, count) => {
  const event = warning({ kind: 'PersistentVolume', name: 'pv' }, 'VolumeFailedDelete', message, 7);
  const found = causes(whyVolumeIsKept(await cluster([event]), 'pv', seconds * 1000));
  expect(found.map(({ facts }) => facts.driver)).toEqual(Array(count).fill(DISK));
});

test('a claim that the driver calls invalid fails, although the provisioner does not ask again', async () => {
  const events = [
    warning({ name: 'new' }, 'ProvisioningFailed', 'rpc error: code = InvalidArgument desc = no pool', 1),
  ];
  const state = await cluster([], { events });
  expect([10_000, 40_000].map((ms) => keys(whyClaimWaits(state, 'new', ms)).length)).toEqual([0, 1]);
});

test('a crash is named with its last lines, whichever other sidecar exits too', async () => {
  const pods = controller([sidecar('snapshotter'), sidecar('provisioner')], {
    snapshotter: crashing,
    provisioner: crashing,
  });
  const state = await cluster([nodePlugin(), pods, access()], { log: 'unknown flag\n' });
  expect(causes(whyClaimWaits(state, 'new', 40_000))).toMatchObject([
    { key: 'provisioner keeps exiting', facts: { workload: 'Deployment storage/controller', log: 'unknown flag' } },
  ]);
});

test('a sidecar that exits while its plugin is still being pulled is not blamed', async () => {
  const statuses = { plugin: { state: { waiting: { reason: 'ContainerCreating' } } }, provisioner: crashing };
  expect(await silent('provisioner', [nodePlugin(), controller(undefined, statuses), access()])).toEqual([]);
});

test('an image that the node reaches no registry for is an error at once, and one that does not exist a failure', async () => {
  const pulling = (message) =>
    cluster([
      nodePlugin(),
      controller(undefined, { plugin: { state: { waiting: { reason: 'ErrImagePull', message } } } }),
      access(),
    ]);
  const offline = await pulling('dial tcp: lookup registry.example: no such host');
  expect(() => whyClaimWaits(offline, 'new', 1000)).toThrow(/pod storage\/controller-x.*acme\/disk:1.*`images`/);
  expect(keys(whyClaimWaits(await pulling('not found'), 'new', 40_000))).toEqual([
    'provisioner cannot start: image acme/disk:1',
  ]);
});

const unattached = {
  csiDrivers: [],
  attachments: [
    {
      metadata: { name: 'csi-1', creationTimestamp: ago(900) },
      spec: { attacher: DISK, nodeName: 'worker', source: { persistentVolumeName: volume.metadata.name } },
      status: { attachError: { message: `CSINode worker does not contain driver ${DISK}` } },
    },
  ],
};

test('node pods that Pod Security refuses are the cause, and not the attacher or the provisioner', async () => {
  const [daemonSet] = nodePlugin();
  const refusal = warning(
    { kind: 'DaemonSet', ...daemonSet.metadata, uid: '1' },
    'FailedCreate',
    'violates PodSecurity',
    9,
  );
  const objects = [daemonSet, refusal, controller(), access()];
  const events = [warning({ name: 'new' }, 'ProvisioningFailed', 'error generating accessibility requirements', 5)];
  const state = await cluster(objects, { ...unattached, events });
  for (const diagnoses of [whyPodWaits(state, 'pod', 40_000), whyClaimWaits(state, 'new', 40_000)]) {
    expect(causes(diagnoses)).toMatchObject([
      {
        key: 'node plugin is refused',
        facts: { workload: 'DaemonSet storage/node', seen: 'violates PodSecurity' },
      },
    ]);
  }
});

test.each([
  [{ announced: '/csi/csi.sock' }, {}, `to ${SOCKETS}/csi.sock`],
  [{ announced: '/csi/csi.sock' }, { 'node-driver-registrar': crashing }, `to ${SOCKETS}/csi.sock`],
  [{ registry: '/var/lib/k0s/kubelet/plugins_registry' }, {}, 'mount /var/lib/kubelet/plugins_registry'],
])('a registrar with %j leaves the driver unregistered', async (paths, statuses, fix) => {
  const objects = [nodePlugin(paths, statuses), controller(), access()];
  expect(causes(whyPodWaits(await cluster(objects, unattached), 'pod', 40_000))).toMatchObject([
    {
      key: 'driver-never-registered',
      summary: expect.stringContaining('not registered on worker'),
      fix: expect.stringContaining(fix),
    },
  ]);
  // A link on the node may make the path right.
  expect(whyPodWaits(await cluster(objects, registered), 'pod', 40_000)).toEqual([]);
});

test('a registration that is merely late gets time, and no fix', async () => {
  const state = await cluster([nodePlugin(), controller(), access()]);
  expect(causes(whyPodWaits(state, 'pod', 40_000))).toEqual([]);
  expect(causes(whyPodWaits(state, 'pod', 100_000))).toMatchObject([
    { key: 'driver-never-registered', fix: undefined },
  ]);
  expect(causes(whyPodWaits({ ...state, isExclusive: false }, 'pod', 100_000))).toEqual([]);
});

test("the evidence has the pods of the scope's driver, and of no other", async () => {
  const other = workload('Deployment', 'other', {
    containers: [{ ...plugin, image: 'acme/nfs:1' }, sidecar('provisioner')],
  });
  const state = await cluster([nodePlugin(), controller(), other]);
  expect(servingPods(state, 'new').map(({ title }) => title)).toEqual([
    'DaemonSet storage/node',
    'Deployment storage/controller',
  ]);
  expect(servingPods(state, 'unrelated')).toEqual([]);
});
