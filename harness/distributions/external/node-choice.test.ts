import { expect, test } from 'vitest';
import { chooseNodes } from './node-choice.ts';

function node(name, { ready = 'True', server, info, ...spec } = {}) {
  const labels = server ? { 'node-role.kubernetes.io/control-plane': '' } : {};
  const nodeInfo = { architecture: 'amd64', operatingSystem: 'linux', kubeletVersion: 'v1.34.3', ...info };
  return { metadata: { name, labels }, spec, status: { nodeInfo, conditions: [{ type: 'Ready', status: ready }] } };
}

test('a plain worker comes first, and unusable nodes are named with the reason', () => {
  const { nodes, taints, leftOut } = chooseNodes([
    node('server', { server: true }),
    node('gpu', { taints: [{ key: 'gpu', effect: 'NoExecute' }] }),
    node('down', { ready: 'Unknown' }),
    node('drained', { unschedulable: true }),
    node('windows', { info: { operatingSystem: 'windows' } }),
    node('plain'),
    node('pi', { info: { architecture: 'arm64' } }),
  ]);
  expect(nodes.map(({ name }) => name)).toEqual(['plain', 'gpu', 'server']);
  expect(taints).toEqual(['gpu']);
  expect(leftOut.join()).toMatch(/not Ready.*down.*cordoned.*drained.*not Linux.*windows.*not amd64.*pi/);
});

test('of a large cluster it takes ten, with a control plane', () => {
  const workers = Array.from({ length: 30 }, (_, index) => node(`w${index}`));
  const { nodes } = chooseNodes([...workers, node('server', { server: true })]);
  expect(nodes).toHaveLength(10);
  expect(nodes.at(-1)).toEqual({ name: 'server', role: 'control-plane' });
});

test('with no fit node it says why', () => {
  expect(() => chooseNodes([node('down', { ready: 'False' })])).toThrow('down is not Ready');
});

test('virtual nodes and those that are being removed are left out', () => {
  const labelled = (name, labels) => ({ ...node(name), metadata: { name, labels } });
  const { nodes, leftOut } = chooseNodes([
    labelled('fargate', { 'eks.amazonaws.com/compute-type': 'fargate' }),
    node('aci', { taints: [{ key: 'virtual-kubelet.io/provider', effect: 'NoSchedule' }] }),
    node('scaled', { taints: [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }] }),
    node('consolidated', { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] }),
    labelled('micro', { 'node.kubernetes.io/microk8s-controlplane': 'microk8s-controlplane' }),
  ]);
  expect(nodes).toEqual([{ name: 'micro', role: 'control-plane' }]);
  expect(leftOut.join()).toMatch(/virtual.*fargate, aci.*being drained.*scaled, consolidated/);
});
