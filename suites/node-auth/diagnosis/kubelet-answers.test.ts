import { expect, test } from 'vitest';
import { directOutcome, relayedOutcome } from './kubelet-answers.ts';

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
  [0, '{"kind":"PodList"}', '', 'served'],
  [1, '', 'error: You must be logged in to the server (Unauthorized)', 'unauthenticated'],
  [1, '', 'Error from server (Forbidden): Forbidden (user=system:anonymous)', 'forbidden'],
  [1, '', 'The connection to the server 10.0.0.2:10255 was refused - did you specify the right host?', 'unreachable'],
])('kubectl ending with %i %s%s is %s', (exitCode, stdout, stderr, outcome) => {
  expect(directOutcome({ exitCode, stdout, stderr })).toBe(outcome);
});

test('a kubectl that did not run is not a refusal', () => {
  expect(() => directOutcome({ exitCode: 127, stdout: '', stderr: 'kubectl: not found' })).toThrow('not found');
});
