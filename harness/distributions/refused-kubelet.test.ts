import { expect, it } from 'vitest';
import { refusedKubelet } from './refused-kubelet.ts';

const event = (second: number, code: number, change: object = {}) =>
  `${JSON.stringify({
    verb: 'create',
    requestURI: '/api/v1/nodes',
    sourceIPs: ['172.18.0.3'],
    userAgent: 'kubelet/v1.34.3',
    user: { username: 'system:node:worker-1' },
    objectRef: { resource: 'nodes' },
    responseStatus: { code },
    stageTimestamp: new Date(second * 1000).toISOString(),
    ...change,
  })}\n`;
const refusals = (seconds: number[], change?: object) => seconds.map((second) => event(second, 403, change)).join('');
const lasting = [0, 1, 3, 6, 12];
const signing = { objectRef: { resource: 'certificatesigningrequests' } };

it('names a kubelet that stays refused, even while a line is half written', () => {
  expect(refusedKubelet(`${refusals(lasting)}{"objectRef":{"resource":"nodes"`)).toMatch(
    /system:node:worker-1 .*create nodes \(403, 5 times\)/,
  );
});

it('reads on past a line that is no event', () => {
  expect(refusedKubelet(`{"objectRef":{"resource":"nodes"\n${refusals(lasting)}`)).toContain('5 times');
});

it.each([
  ['system:bootstrap:abcdef', { username: 'system:bootstrap:abcdef' }],
  ['an unauthenticated user', {}],
])('names %s, who is refused a first certificate while another kubelet works', (name, user) => {
  expect(refusedKubelet(event(0, 201) + refusals(lasting, { ...signing, user }))).toContain(
    `${name} (at 172.18.0.3) was refused create certificatesigningrequests`,
  );
});

it.each([
  ['refused renewals of a working kubelet', event(0, 201) + refusals([...lasting, 24], signing)],
  [
    'a kubelet that waits for the certificate that it has asked for',
    event(0, 201, { ...signing, user: { username: 'system:bootstrap:abcdef' } }) +
      refusals(lasting, { user: { username: 'system:anonymous' } }),
  ],
  ['a short burst', refusals([0, 1, 2, 3, 4])],
  ['refusals that ended in success', refusals(lasting) + event(13, 201)],
  ['another client', refusals(lasting, { userAgent: 'kubectl/v1.34.3' })],
  ['another request', refusals(lasting, { verb: 'get' })],
])('does not give up for %s', (_case, log) => {
  expect(refusedKubelet(log)).toBeUndefined();
});
