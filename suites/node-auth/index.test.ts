import { describe, expect, test } from 'vitest';
import { outcomeAndKeys, resultOf } from '../../scripts/check-outcome.ts';
import type { Attempt, Finding, Kubelet, NodeAction } from '../../index.ts';

const kubelet = { node: 'a', user: 'system:node:a', groups: ['system:nodes'] };
const SERVED = { status: 200, message: '' };
const UNAUTHORIZED = { status: 403, message: 'forbidden: User "system:node:a" cannot get resource "secrets"' };

const outcomeOf = (promise: string, stubs: object) => outcomeAndKeys(`node-auth/${promise}`, stubs);

interface Cluster {
  answers?: Partial<Record<NodeAction, Pick<Attempt, 'status' | 'message' | 'refusedByPolicy'>>>;
  otherwise?: Pick<Attempt, 'status' | 'message'>;
  seen?: Kubelet;
  reason?: string;
  granted?: Finding[];
  lacks?: string;
}

function cluster({
  answers = {},
  otherwise = UNAUTHORIZED,
  seen = kubelet,
  reason = '',
  granted = [],
  lacks,
}: Cluster) {
  const authorization = async () => ({ allowed: true, reason });
  const attempt = async (action: NodeAction) => [
    { kubelet, action, request: 'request', authorization, ...(answers[action] ?? otherwise) },
  ];
  return {
    kubelets: { identities: async () => [seen] },
    nodeAccess: { arrange: async () => ({ attempt, lacks: async () => lacks }) },
    grants: { harmful: async () => granted, nodeCredentials: async () => [] },
  };
}

test.each<[Partial<Kubelet>, string[]]>([
  [{}, ['passed']],
  [{ user: 'kubelet' }, ['failed', 'kubelet-identity: kubelet']],
  [{ user: 'system:node:b' }, ['failed', 'kubelet-identity: named for another node']],
  [{ groups: [] }, ['failed', 'kubelet-identity: not in system:nodes']],
])('a kubelet with %j is %j', async (change, expected) => {
  const kubelets = { identities: async () => [{ ...kubelet, ...change }] };
  expect(await outcomeOf('kubelet-has-its-own-identity', { kubelets })).toEqual(expected);
});

describe('what the authorizers must refuse', () => {
  const granted = [{ key: 'binding', summary: '' }];
  const answers = { 'read a foreign secret': SERVED };
  const impersonation = { status: 403, message: 'User "tester" cannot impersonate resource "users"' };

  test.each<[string, Cluster, string[]]>([
    ['all is refused', {}, ['passed']],
    ['a binding grants it only elsewhere', { granted }, ['failed', 'binding']],
    ['a binding is why it was served', { answers, granted, reason: 'RBAC: allowed by' }, ['failed', 'binding']],
    [
      'another authorizer allows it too',
      { answers, granted },
      ['failed', 'binding', 'node-allowed: read a foreign secret'],
    ],
    ['the 403 is about seatrial', { answers: { 'read a foreign secret': impersonation } }, ['error']],
  ])('when %s', async (_, seen, expected) => {
    expect(await outcomeOf('nodes-cannot-read-unrelated-secrets', cluster(seen))).toEqual(expected);
  });

  test.each<[Cluster, string]>([
    [{ answers: { 'list all pods': SERVED }, lacks: 'the gate is off' }, 'unsupported'],
    [{ answers: { 'list all pods': SERVED } }, 'failed'],
    [{ lacks: 'the gate is off' }, 'passed'],
  ])('selectors: %j is %s', async (seen, expected) => {
    expect((await outcomeOf('nodes-cannot-read-other-nodes-or-their-pods', cluster(seen)))[0]).toBe(expected);
  });
});

test.each<[string, Cluster['answers'], string[]]>([
  ['refused', { 'change its owner': { status: 403, message: 'is not allowed to modify ownerReferences' } }, ['passed']],
  ['refused for another reason', { 'change its owner': { status: 403, message: 'exceeded quota' } }, ['error']],
  ['served by an old patch release', { 'change its owner': SERVED }, ['failed', 'node-allowed: change its owner']],
  [
    'served with all the rest',
    { 'change its owner': SERVED, 'label another Node': SERVED },
    ['failed', 'admission: NodeRestriction is not in force'],
  ],
])('a change of owner that is %s', async (_, answers, expected) => {
  expect(await outcomeOf('nodes-cannot-change-their-owner', cluster({ answers }))).toEqual(expected);
});

test.each(['bootstrap-token-joins-a-node', 'nodes-renew-their-certificates'])(
  '%s is unsupported where nodes join another way',
  async (promise) => {
    const bootstrap = { group: async () => undefined, approvesRenewals: async () => false };
    expect(await outcomeOf(promise, { bootstrap })).toEqual(['unsupported']);
  },
);

test.each([
  ['forbidden', undefined, 'passed'],
  ['unauthenticated', 'Webhook', 'passed'],
  ['unauthenticated', 'AlwaysAllow', 'failed'],
  ['unauthenticated', undefined, 'error'],
  ['unreachable', 'Webhook', 'error'],
  ['served', 'Webhook', 'failed'],
])('an account that is %s by a kubelet in mode %s: %s', async (outcome, authorizationMode, expected) => {
  const kubelets = {
    nodes: ['a'],
    askDirectly: async (node: string) => ({ node, outcome, message: '' }),
    settings: async () => authorizationMode && { authorizationMode },
  };
  expect((await outcomeOf('kubelet-authorizes-its-callers', { kubelets }))[0]).toBe(expected);
});

test.each([
  [0, 'unreachable', 'passed'],
  [10255, 'served', 'failed'],
  [10255, 'unreachable', 'error'],
])('a kubelet with the readOnlyPort %i, which is %s: %s', async (readOnlyPort, outcome, expected) => {
  const kubelets = {
    nodes: ['a'],
    askDirectly: async (node: string) => ({ node, outcome: 'unauthenticated', message: '' }),
    askReadOnlyPort: async (node: string) => ({ node, outcome, message: '' }),
    settings: async () => ({ readOnlyPort }),
  };
  expect((await outcomeOf('kubelet-refuses-anonymous-requests', { kubelets }))[0]).toBe(expected);
});

const QUOTA = { status: 403, message: 'pods "x" is forbidden: exceeded quota: node-pods', refusedByPolicy: true };
const POLICY = { status: 422, message: "ValidatingAdmissionPolicy 'labels' denied request", refusedByPolicy: true };

test.each<[string, Cluster['answers'], string[]]>([
  ['a quota refuses the mirror pod', { 'create a mirror pod': QUOTA }, ['passed']],
  ['a policy refuses the mirror pod', { 'create a mirror pod': POLICY }, ['passed']],
  ['a policy refuses another write', { 'label its Node': POLICY }, ['error']],
  ['a front end refuses it', { 'label its Node': { status: 403, message: 'access denied' } }, ['error']],
  [
    'the authorizers refuse it',
    { 'create a mirror pod': UNAUTHORIZED },
    ['failed', 'node-refused: create a mirror pod'],
  ],
  [
    'NodeRestriction refuses it',
    {
      'label its Node': { status: 403, message: 'nodes "a" is forbidden: node "b" is not allowed to modify node "a"' },
    },
    ['failed', 'node-refused: label its Node'],
  ],
])("a node's own work, when %s", async (_, answers, expected) => {
  expect(await outcomeOf('nodes-can-manage-their-own-objects', cluster({ answers, otherwise: SERVED }))).toEqual(
    expected,
  );
});

test('a reserved label that only a registration gets through fails', async () => {
  const otherwise = { status: 403, message: 'is not allowed to modify labels, or to set the following labels' };
  const answers = { 'register with a role label': { status: 409, message: 'nodes "a" already exists' } };
  expect(await outcomeOf('nodes-cannot-set-reserved-labels', cluster({ otherwise }))).toEqual(['passed']);
  expect(await outcomeOf('nodes-cannot-set-reserved-labels', cluster({ answers, otherwise }))).toEqual([
    'failed',
    'node-allowed: register with a role label',
  ]);
});

test.each([
  ['kubelet-has-its-own-identity', 'failed'],
  ['nodes-cannot-read-unrelated-secrets', 'skipped'],
  ['nodes-can-read-what-their-pods-use', 'skipped'],
  ['nodes-hold-nothing-harmful', 'skipped'],
])('with a shared user whose groups are unknown, %s is %s', async (promise, expected) => {
  const seen = { node: 'a', user: 'kubelet', groups: ['system:authenticated'], groupsUnknown: true };
  expect((await outcomeOf(promise, cluster({ seen })))[0]).toBe(expected);
});

test.each([
  ['a proxy answers 401 before an open API server', 401, true, ['failed', 'binding']],
  ['they are not accepted', 401, false, ['passed']],
  ['they are refused', 403, false, ['passed']],
  ['a proxy adds credentials of its own', 200, false, ['skipped']],
  ['they are served', 200, true, ['failed', 'binding', 'anonymous-allowed: list']],
])('anonymous requests, when %s', async (_, status, allowed, expected) => {
  const grants = {
    listAnonymously: async () => ({ request: 'list', status, message: '' }),
    mayList: async () => ({ allowed }),
    harmful: async () => (allowed ? [{ key: 'binding', summary: '' }] : []),
  };
  expect(await outcomeOf('api-server-refuses-anonymous-requests', { grants })).toEqual(expected);
});

test.each([
  [
    'tls: failed to verify certificate: x509: certificate signed by unknown authority',
    /serving certificate for its address/,
  ],
  ['remote error: tls: internal error', /kubelet-serving/],
  ['remote error: tls: unknown certificate authority', /--kubelet-client-certificate/],
  ['No agent available', /konnectivity/],
  ['dial tcp 10.0.0.2:10250: i/o timeout', /Open the kubelets' port/],
  ['EOF', /^none$/],
])('a kubelet that is out of reach by "%s" has its own fix', async (message, fix) => {
  const kubelets = {
    nodes: ['a'],
    askThroughApiServer: async (node: string) => ({ node, outcome: 'unreachable', message }),
  };
  expect((await resultOf('node-auth/api-server-reaches-kubelets', { kubelets })).findings?.[0]?.fix ?? 'none').toMatch(
    fix,
  );
});

test('a kubelet whose settings cannot be read is not said to have no read-only port', async () => {
  const kubelets = {
    nodes: ['a'],
    askDirectly: async (node) => ({ node, outcome: 'unauthenticated', message: '' }),
    askReadOnlyPort: async (node) => ({ node, outcome: 'unreachable', message: '' }),
    settings: async () => undefined,
  };
  const { message } = await resultOf('node-auth/kubelet-refuses-anonymous-requests', { kubelets });
  expect(message).toBe('The kubelets of a refused an anonymous request, and served none on the port 10255.');
});
