import { expect, test } from 'vitest';
import { probedOutcome, relayedOutcome } from './kubelet-answers.ts';

test.each([
  [404, 'pod "x" does not exist', 'served'],
  [404, 'pod does not exist', 'served'],
  [401, 'Unauthorized', 'unauthenticated'],
  [403, 'Forbidden (user=kubelet-api, verb=get, resource=nodes, subresource(s)=[proxy])', 'forbidden'],
  [500, 'No agent available', 'unreachable'],
  [503, 'error trying to reach service: dial tcp 10.0.0.2:10250: connect: connection refused', 'unreachable'],
])('a relayed %i %s is %s', (status, message, outcome) => {
  expect(relayedOutcome({ request: 'GET /', status, message })).toBe(outcome);
});

test.each([
  [404, 'nodes "a" not found'],
  [403, 'nodes "a" is forbidden: User "tester" cannot get resource "nodes/proxy"'],
  [500, 'etcdserver: request timed out'],
  [503, 'error trying to reach service: net/http: TLS handshake timeout'],
])("%i %s is no verdict on the kubelet's authorization", (status, message) => {
  expect(() => relayedOutcome({ request: 'GET /', status, message })).toThrow(message);
});

test.each([
  [{ status: 200, content: '{"kind":"PodList"}' }, 'served'],
  [{ status: 401, content: 'Unauthorized' }, 'unauthenticated'],
  [{ status: 403, content: 'Forbidden (user=system:anonymous)' }, 'forbidden'],
  [{ error: 'ECONNREFUSED' }, 'unreachable'],
])('a direct request that ends with %j is %s', (result, outcome) => {
  expect(probedOutcome(result)).toBe(outcome);
});

test("an answer that is not a kubelet's is not a refusal", () => {
  expect(() => probedOutcome({ status: 200, content: '<html>' })).toThrow('could not ask the kubelet');
});
