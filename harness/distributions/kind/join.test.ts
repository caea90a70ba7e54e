import { expect, test } from 'vitest';
import { nodeSpec } from '../infrastructure.ts';
import { joinConfiguration } from './join.ts';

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
