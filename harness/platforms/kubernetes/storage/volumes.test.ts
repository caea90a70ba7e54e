import { afterEach, expect, test } from 'vitest';
import { Scope } from '../../../sdk/scope.ts';
import { setTimeouts } from '../../../process/timeouts.ts';
import { planDeployment } from '../../../run/deployment.ts';
import { discovery, fakeApi } from '../samples/fake-api.ts';
import { openCluster } from '../cluster.ts';
import { snapshotClassOf } from './snapshots.ts';
import { KubernetesVolumes } from './volumes.ts';

afterEach(() => setTimeouts({}));

function clusterAt({ kubeconfig }) {
  const connection = { platform: 'kubernetes', kubeconfig, nodes: [{ name: 'a' }], run: 'run', capabilities: {} };
  return openCluster({ connection, deployment: planDeployment(new Set(['csi']), connection, 'witness') });
}

function viewOf(more) {
  const none = [
    'attachments',
    'pods',
    'driverPods',
    'claims',
    'events',
    'volumes',
    'csiNodes',
    'csiDrivers',
    'ourDrivers',
    'audit',
  ];
  const view = async () => ({ ...Object.fromEntries(none.map((kind) => [kind, []])), ...more });
  return Object.assign(view, { withControllers: view });
}

test('a class with an in-tree name is declared by the CSI driver that serves it', async () => {
  const view = viewOf({
    claims: [{ metadata: { name: 'claim' }, spec: { volumeName: 'pv' }, status: { phase: 'Bound' } }],
    volumes: [
      {
        metadata: { name: 'pv', annotations: { 'pv.kubernetes.io/migrated-to': 'ebs.csi.aws.com' } },
        spec: { storageClassName: 'gp2', awsElasticBlockStore: { fsType: 'ext4' } },
      },
    ],
    csiDrivers: [{ metadata: { name: 'ebs.csi.aws.com' }, spec: { fsGroupPolicy: 'File' } }],
  });

  const volumes = new KubernetesVolumes({}, view, new Scope());

  expect(await volumes.declared({ name: 'claim', request: { own: 'gp2' } })).toEqual({
    driver: 'ebs.csi.aws.com',
    storageClass: 'gp2',
    fsType: 'ext4',
    fsGroupPolicy: 'File',
    attaches: true,
  });
});

test("no claim is made of a class that has a free volume, which may hold somebody's data", async () => {
  using api = await fakeApi({
    'GET /storage.k8s.io/v1$': discovery({ storageclasses: 'StorageClass' }, false),
    'GET /storageclasses$': () => [200, { items: [{ metadata: { name: 'disks' }, provisioner: 'disk' }] }],
  });
  const view = viewOf({ volumes: [{ metadata: { name: 'recovered' }, spec: { storageClassName: 'disks' } }] });

  await expect(new KubernetesVolumes(clusterAt(api), view, new Scope()).create({ own: 'disks' })).rejects.toMatchObject(
    {
      outcome: 'skipped',
      message: expect.stringContaining('free PersistentVolume recovered'),
    },
  );
  expect(api.requests.filter((line) => !line.startsWith('GET'))).toEqual([]);
});

test('a raw block volume is skipped on a rootless engine', async () => {
  const volumes = new KubernetesVolumes({ connection: { rootless: true } }, viewOf(), new Scope());
  await expect(volumes.create({ block: true })).rejects.toMatchObject({
    outcome: 'skipped',
    message: expect.stringContaining('rootless'),
  });
});

test('a volume that its provisioner has just removed counts as deleted', async () => {
  using api = await fakeApi({});
  const state = {
    claims: [{ metadata: { name: 'claim' }, spec: { volumeName: 'pv' }, status: { phase: 'Bound' } }],
    volumes: [{ metadata: { name: 'pv', annotations: { 'pv.kubernetes.io/provisioned-by': 'nfs' } } }],
  };
  const [volumes, volume] = [
    new KubernetesVolumes(clusterAt(api), viewOf(state), new Scope()),
    { name: 'claim', request: {} },
  ];
  await volumes.attachedTo(volume);
  state.volumes = [];

  await expect(volumes.delete(volume)).resolves.toBeUndefined();
  expect(api.requests).toContain('PATCH /api/v1/persistentvolumes/pv');
});

test.each([
  ['the only one', ['a'], undefined, 'a'],
  ['the default among several', ['a', 'b*'], undefined, 'b'],
  ['none among several with no default', ['a', 'b'], undefined, undefined],
  ['the one that the target names', ['a', 'b*'], 'a', 'a'],
  ['none if the target says so', ['a*'], false, undefined],
])('the snapshot class of a driver is %s', async (_, names, snapshotClass, chosen) => {
  const classes = names.map((name) => {
    const annotations = { 'snapshot.storage.kubernetes.io/is-default-class': String(name.endsWith('*')) };
    return { driver: 'disk', metadata: { name: name[0], annotations } };
  });
  const cluster = { api: { listIfServed: async () => classes }, deployment: { ownSettings: { c: { snapshotClass } } } };

  expect(await snapshotClassOf(cluster, 'c', 'disk')).toBe(chosen);
});

test("a policy that refuses our driver's pods is an error that says what to exempt", async () => {
  using api = await fakeApi({});
  const seen = "ValidatingAdmissionPolicy 'no-privileges' denied request";
  const spec = { containers: [{ name: 'plugin', args: ['--name=witness.seatrial.test'] }] };
  const pods = [
    { title: 'Deployment seatrial-system/plugin', spec, problems: [{ kind: 'refused', seen }], denials: [] },
  ];
  setTimeouts({ stalledStep: 0 });
  const volumes = new KubernetesVolumes(clusterAt(api), viewOf({ controllers: { pods } }), new Scope());

  await expect(volumes.registered('csi')).rejects.toMatchObject({
    name: 'Error',
    message: expect.stringContaining(`The pods of ${pods[0].title} are refused: ${seen}. Exempt what has the label`),
  });
});
