import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { permissionTo, type Subject } from '../../../harness/platforms/kubernetes/access/bindings.ts';
import { accountActor } from './needs.ts';
import {
  cloudFindings,
  foreseenRefusal,
  holdsUp,
  isConfirmed,
  matters,
  parseRefusal,
  SERVING_METRICS,
  stops,
} from './refusals.ts';

const USER = 'system:serviceaccount:kube-system:ccm';

function refused(verb: string, resource: string, name: string, group = '', namespace?: string) {
  const where = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
  const object = `${resource.split('/')[0]}${group && `.${group}`}${name && ` "${name}"`}`;
  return parseRefusal(
    `${object} is forbidden: User "${USER}" cannot ${verb} resource "${resource}" in API group "${group}" ${where}`,
  );
}

const token = (account: string) => refused('create', 'serviceaccounts/token', account, '', 'kube-system');
const annotate = refused('patch', 'services', 'web', '', 'default');

it("reads the request from an authorizer's message", () => {
  expect(refused('update', 'leases', 'lock', 'coordination.k8s.io', 'kube-system')).toMatchObject({
    name: 'lock',
    request: {
      user: USER,
      verb: 'update',
      apiGroup: 'coordination.k8s.io',
      resource: 'leases',
      namespace: 'kube-system',
    },
  });
});

it('blames a refusal only for the work that takes that request or account', () => {
  const work = { requests: ['patch services/status'], accounts: ['service-controller'] };
  const refusals = [refused('patch', 'services/status', 'web'), annotate, token('service-controller'), token('other')];

  expect(refusals.map((refusal) => stops(refusal, work))).toEqual([true, false, true, false]);
});

it('proposes no role for a refusal by admission', () => {
  const refusal = parseRefusal(`nodes "n" is forbidden: ValidatingAdmissionPolicy 'frozen' denied request`);

  expect(stops(refusal, { requests: ['update nodes'] })).toBe(true);
  expect(stops(refusal, { requests: ['patch services'] })).toBe(false);
  expect(cloudFindings([refusal], [], 'Harm')[0]?.fix).toMatch(/admission/);
});

it('overlooks only the namespace look-up, and reviews where no metrics are offered', () => {
  const review = refused('create', 'tokenreviews', '', 'authentication.k8s.io');
  const refusals = [refused('get', 'namespaces', 'kube-system'), review, annotate, parseRefusal('no')];

  expect(refusals.map((refusal) => matters(refusal, true))).toEqual([false, true, true, true]);
  expect(refusals.map((refusal) => matters(refusal, false))).toEqual([false, false, true, true]);
});

it('never proposes tokens for every account in kube-system', () => {
  const findings = cloudFindings([token('route-controller'), token('node-controller')], [], 'Harm');

  expect(findings).toHaveLength(1);
  expect(parseAllDocuments(findings[0]?.fix?.replace(/^.*\n/, '') ?? '')[0]?.toJS()).toMatchObject({
    kind: 'Role',
    rules: [{ resources: ['serviceaccounts/token'], resourceNames: ['node-controller', 'route-controller'] }],
  });
});

it.each<[Subject, string, string | undefined]>([
  [
    { kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' },
    '*',
    'ClusterRoleBinding B grants this to the ServiceAccount ccm in the namespace cloud, but the account is in kube-system',
  ],
  [
    { kind: 'User', name: 'ccm' },
    'patch',
    'ClusterRoleBinding B grants this to the User ccm, but the account is in kube-system',
  ],
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' }, 'get', undefined],
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'kube-system' }, 'patch', undefined],
])('names a binding only if it was meant for the request: %j %s', (subject, verb, fact) => {
  const rules = [{ apiGroups: [''], resources: ['services'], verbs: [verb] }];
  const binding = { name: 'B', role: { kind: 'ClusterRole', name: 'R' }, subjects: [subject], rules };

  expect(cloudFindings([annotate], [binding], 'Harm')[0]?.facts?.['binding']).toBe(fact);
});

it('names a binding whose role is not there', () => {
  const subjects = [{ kind: 'User', name: USER }];
  const binding = { name: 'B', namespace: 'cloud', role: { kind: 'Role', name: 'R' }, subjects, rules: [] };

  expect(cloudFindings([annotate], [binding], 'Harm')[0]?.facts?.['binding']).toMatch(
    /^RoleBinding B names the Role R in the namespace cloud/,
  );
});

it('does not blame a refused lease for metrics that are only late', () => {
  const lease = refused('get', 'leases', 'lock', 'coordination.k8s.io', 'kube-system');
  const authorities = refused('get', 'configmaps', 'extension-apiserver-authentication', '', 'kube-system');

  expect(holdsUp(lease, SERVING_METRICS)).toBe(false);
  expect(holdsUp(authorities, SERVING_METRICS)).toBe(true);
  expect(holdsUp(lease, { requests: ['update nodes'] })).toBe(true);
});

it('says which refusals were seen, and which only foreseen', () => {
  const foreseen = ['patch', 'get'].map((verb) =>
    foreseenRefusal({ who: accountActor('ccm'), permission: permissionTo(verb, 'services'), declared: true }),
  );

  expect(cloudFindings([annotate, ...foreseen], [], 'Harm').map(({ facts }) => facts?.['request'])).toEqual([
    'patch services (403)',
    'get services (access review)',
  ]);
});

it("an authorizer's refusal is confirmed only by an access review of that request, and a policy's needs none", () => {
  const denied = (verb: string) => [{ who: accountActor('ccm'), permission: permissionTo(verb, 'services') }];
  expect([isConfirmed(annotate, denied('patch')), isConfirmed(annotate, denied('list'))]).toEqual([true, false]);
  expect(isConfirmed(parseRefusal('services "web" is forbidden: denied by a policy'), [])).toBe(true);
});
