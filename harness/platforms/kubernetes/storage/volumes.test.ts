import { afterEach, expect, test } from 'vitest';
import { Scope } from '../../../sdk/scope.ts';
import { setTimeouts } from '../../../process/timeouts.ts';
import { planDeployment } from '../../../run/deployment.ts';
import { fakeApi } from '../samples/fake-api.ts';
import { openCluster } from '../cluster.ts';
import { KubernetesVolumes } from './volumes.ts';

afterEach(() => setTimeouts({}));

function clusterAt({ kubeconfig }) {
  const connection = { platform: 'kubernetes', kubeconfig, nodes: [{ name: 'a' }], run: 'run', capabilities: {} };
  return openCluster({ connection, deployment: planDeployment(new Set(['csi']), connection, 'witness') });
}

function viewOf(more) {
  const none = ['pods', 'driverPods', 'claims', 'events', 'volumes', 'csiNodes', 'csiDrivers', 'ourDrivers', 'audit'];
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
