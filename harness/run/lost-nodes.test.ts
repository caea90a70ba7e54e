import { expect, test } from 'vitest';
import { fakeApi, refusal } from '../platforms/kubernetes/samples/fake-api.ts';
import { nodeLossReader } from './lost-nodes.ts';

const node = (status, spec = {}) => [200, { spec, status: { conditions: [{ type: 'Ready', status }] } }];

test.each([
  ['in service', node('True'), undefined],
  ['not Ready by its own report, which a fault may cause', node('False'), undefined],
  ['not readable', refusal(403, 'forbidden'), undefined],
  ['silent', node('Unknown'), 'unreachable'],
  ['cordoned', node('True', { unschedulable: true }), 'being drained'],
  ['being scaled away', node('True', { taints: [{ key: 'ToBeDeletedByClusterAutoscaler' }] }), 'being drained'],
  ['gone', refusal(404, 'not found'), 'deleted'],
])('a Kubernetes node that is %s', async (_, reply, loss) => {
  using api = await fakeApi({ 'GET /nodes/a$': () => reply });
  const lossOf = await nodeLossReader({ platform: 'kubernetes', kubeconfig: api.kubeconfig });
  expect(await lossOf('a')).toBe(loss);
});
