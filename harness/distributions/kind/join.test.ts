import { expect, test } from 'vitest';
import { nodeSpec } from '../infrastructure.ts';
import { bindsLike, joinConfiguration } from './join.ts';

const FILE = `kind: ClusterConfiguration
---
kind: JoinConfiguration
metadata: {name: config}
controlPlane: {localAPIEndpoint: {advertiseAddress: 192.0.2.2}}
discovery: {bootstrapToken: {apiServerEndpoint: 'run-control-plane:6443'}}
nodeRegistration:
  kubeletExtraArgs: {node-ip: 192.0.2.2, provider-id: 'kind://docker/run/run-control-plane', cluster-dns: 192.0.2.20}
`;
const from = { ...nodeSpec('run', 'control-plane', 1), address: '192.0.2.2' };
const forNode = (role) =>
  JSON.parse(joinConfiguration(FILE, from, { ...nodeSpec('run', role, 2), address: '192.0.2.4' }));

test('a further control plane gets its own name, address and provider id, and the same way in', () => {
  expect(forNode('control-plane')).toEqual({
    kind: 'JoinConfiguration',
    controlPlane: { localAPIEndpoint: { advertiseAddress: '192.0.2.4' } },
    discovery: { bootstrapToken: { apiServerEndpoint: 'run-control-plane:6443' } },
    nodeRegistration: {
      name: 'control-plane-2',
      kubeletExtraArgs: {
        'node-ip': '192.0.2.4',
        'provider-id': 'kind://docker/run/run-control-plane2',
        'cluster-dns': '192.0.2.20',
      },
    },
  });
});

test('a worker that is made like the control plane joins as a worker', () => {
  expect(forNode('worker')).not.toHaveProperty('controlPlane');
});

test("a new node has its own files, and on Podman not the other's /var", () => {
  const binds = ['64da59fd:/var:suid,exec,dev', '/lib/modules:/lib/modules:ro', '/old:/etc/file:rw', 'data:/var/data'];
  expect(bindsLike(binds, 'run-worker2', { '/etc/file': '/new' })).toEqual([
    expect.stringMatching(/^run-worker2-var-\w+:\/var:suid,exec,dev$/),
    '/lib/modules:/lib/modules:ro',
    'data:/var/data',
    '/new:/etc/file',
  ]);
});
