import { expect, test } from 'vitest';
import { placePrograms, planDeployment } from './deployment.ts';

const nodes = [
  { name: 'server', role: 'control-plane' },
  { name: 'worker', role: 'worker' },
];

function placed(needs, main, platform = 'kubernetes') {
  const deployment = planDeployment(new Set(needs), { nodes, capabilities: { sharedDirectory: true } }, main);
  return Object.fromEntries(placePrograms(new Set(needs), deployment, { platform, nodes }));
}

test('a check that needs nothing gets no image', () => {
  expect(placed(['kubernetes'], 'witness')).toEqual({});
});

test('witness is deployed once when it stands in for csi-hostpath', () => {
  expect(
    planDeployment(new Set(['csi', 'witness']), { nodes, capabilities: { sharedDirectory: true } }, 'witness').drivers,
  ).toMatchObject([{ program: 'witness', profiles: ['csi', 'witness'], nodes: ['server', 'worker'], attach: true }]);
});

test('csi-hostpath runs on the worker alone, with its sidecars on Kubernetes only', () => {
  const both = { probe: ['server', 'worker'], 'csi-hostpath': ['worker'] };
  expect(placed(['csi'], 'csi-hostpath', 'nomad')).toEqual(both);
  expect(placed(['csi'], 'csi-hostpath')).toEqual({
    ...both,
    'csi-attacher': ['worker'],
    'csi-provisioner': ['worker'],
    'csi-registrar': ['worker'],
  });
});

test.each([
  [false, ['noatime']],
  [true, []],
])('with rootless %s, our class has the mount options %j', (rootless, mountOptions) => {
  const layout = { nodes, rootless, capabilities: { sharedDirectory: true } };
  expect(planDeployment(new Set(['witness-storage']), layout, 'witness').drivers).toMatchObject([{ mountOptions }]);
});
