import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { auditEntrySchema } from './audit-entry.ts';
import { leastRule } from './least-rule.ts';
import { isLasting, refusalFinding, standingRefusals } from './refusals.ts';

const ATTACHER = 'system:serviceaccount:storage:attacher';
const status = { apiGroup: 'storage.k8s.io', resource: 'volumeattachments', subresource: 'status', name: 'csi-1' };

function entry(second, code, more = {}) {
  return auditEntrySchema.parse({
    verb: 'patch',
    requestURI: '/',
    user: { username: ATTACHER },
    objectRef: status,
    responseStatus: { code },
    stageTimestamp: new Date(second * 1000).toISOString(),
    ...more,
  });
}

const thrice = (more = {}) => [0, 1, 3].map((second) => entry(second, 403, more));
const findingOf = (entries) => refusalFinding(standingRefusals(entries)[0], 'The volume was never attached');

test('a request that keeps being refused is lasting', () => {
  expect(standingRefusals(thrice())).toMatchObject([{ user: ATTACHER, count: 3, spanMs: 3000 }]);
  expect(standingRefusals(thrice()).map(isLasting)).toEqual([true]);
  expect(standingRefusals(thrice().slice(0, 2)).map(isLasting)).toEqual([false]);
});

test('a refusal that the same request later got past was a cache catching up', () => {
  expect(standingRefusals([...thrice(), entry(4, 200)])).toEqual([]);
});

test('success with another object does not excuse a refusal', () => {
  expect(standingRefusals([...thrice(), entry(4, 200, { objectRef: { ...status, name: 'csi-2' } })])).toHaveLength(1);
});

test("the Node authorizer's graph gets longer to catch up", () => {
  const lag = { responseStatus: { code: 403, message: "no relationship found between node 'a' and this object" } };
  expect(standingRefusals(thrice(lag)).map(isLasting)).toEqual([false]);
  expect(standingRefusals([...thrice(lag), entry(31, 403, lag)]).map(isLasting)).toEqual([true]);
});

test('so it does where the audit log has no message, as on k3s 1.22', () => {
  const annotations = {
    'authorization.k8s.io/decision': 'forbid',
    'authorization.k8s.io/reason': "no relationship found between node 'a' and this object",
  };
  expect(standingRefusals(thrice({ annotations })).map(isLasting)).toEqual([false]);
});

test.each([{ impersonatedUser: { username: 'system:node:a' } }, { userAgent: 'seatrial/probe' }])(
  'our own probes are no evidence: %j',
  (more) => expect(standingRefusals(thrice(more))).toEqual([]),
);

test('a node that is refused an attachment is never offered a role', () => {
  const finding = findingOf(
    thrice({
      verb: 'create',
      user: { username: 'system:node:worker-1', groups: ['system:nodes'] },
      objectRef: { apiGroup: 'storage.k8s.io', resource: 'volumeattachments' },
    }),
  );
  expect(finding.key).toBe('refused: system:node:* create volumeattachments.storage.k8s.io');
  expect(finding.facts).toMatchObject({
    who: 'system:node:worker-1',
    expected: 'system:serviceaccount:kube-system:attachdetach-controller',
    request: 'create volumeattachments.storage.k8s.io (403, 3 times)',
  });
  expect(finding.fix).toContain('Do not grant this to system:nodes');
});

test.each([
  { user: { username: 'kubelet', groups: ['system:nodes'] } },
  { user: { username: 'system:anonymous' } },
  { annotations: { 'authorization.k8s.io/decision': 'allow' } },
])('no role is proposed where it would be unsafe or useless: %j', (more) => {
  expect(findingOf(thrice(more)).fix).not.toContain('roleRef');
});

test('an account is offered the one request that it was refused', () => {
  const [role, binding] = parseAllDocuments(findingOf(thrice()).fix.replace(/^.*\n/, '')).map((one) => one.toJS());
  expect(role).toMatchObject({
    kind: 'ClusterRole',
    rules: [{ apiGroups: ['storage.k8s.io'], resources: ['volumeattachments/status'], verbs: ['patch'] }],
  });
  expect(binding).toMatchObject({
    roleRef: { kind: 'ClusterRole', name: role.metadata.name },
    subjects: [{ kind: 'ServiceAccount', namespace: 'storage', name: 'attacher' }],
  });
});

test('secrets are granted in one namespace only', () => {
  const rule = leastRule({ user: 'a: b', verb: 'get', apiGroup: '', resource: 'secrets', namespace: 'cloud' });
  expect(parseAllDocuments(rule).map((one) => one.toJS())).toMatchObject([
    { kind: 'Role', metadata: { namespace: 'cloud' } },
    { kind: 'RoleBinding', subjects: [{ kind: 'User', name: 'a: b' }] },
  ]);
});

test('no grant replaces another when both are applied, and kubectl reads a namespace called "no" as text', () => {
  const request = { user: 'system:serviceaccount:no:csi', verb: 'create', apiGroup: '', resource: 'events' };
  const others = [{ apiGroup: 'events.k8s.io' }, { user: 'system:serviceaccount:other:csi' }];
  const grants = [{}, ...others].map((more) =>
    parseAllDocuments(leastRule({ ...request, ...more }), { version: '1.1' }).map((one) => one.toJS()),
  );
  expect(new Set(grants.map(([role]) => role.metadata.name)).size).toBe(3);
  expect(grants[0][1].subjects[0].namespace).toBe('no');
});
