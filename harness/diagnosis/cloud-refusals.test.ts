import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { cloudFindings, matters, parseRefusal, stops, type Grant } from './cloud-refusals.ts';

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

it.each<[Grant['subject'], string, string | undefined]>([
  [
    { kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' },
    '*',
    'B grants this to the ServiceAccount ccm in the namespace cloud, but the account is in kube-system',
  ],
  [{ kind: 'User', name: 'ccm' }, 'patch', 'B grants this to the User ccm, but the account is in kube-system'],
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' }, 'get', undefined],
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'kube-system' }, 'patch', undefined],
])('names a binding only if it was meant for the request: %j %s', (subject, verb, fact) => {
  const grant = { binding: 'B', subject, rules: [{ apiGroups: [''], resources: ['services'], verbs: [verb] }] };

  expect(cloudFindings([annotate], [grant], 'Harm')[0]?.facts?.['binding']).toBe(fact);
});
