import { expect, test } from 'vitest';
import { permissionTo, resolveRbac } from './bindings.ts';
import { refusalFindings } from './near-miss.ts';

const USER = 'system:serviceaccount:storage:csi';
const refusal = (verb, resource, more = {}) => ({
  ...permissionTo(verb, resource),
  user: USER,
  groups: [],
  count: 0,
  message: '',
  ...more,
});
const LISTS = [refusal('list', 'persistentvolumes'), refusal('list', 'persistentvolumeclaims')];
const role = (name, verbs = ['list'], resources = ['persistentvolumes', 'persistentvolumeclaims']) => ({
  kind: 'ClusterRole',
  metadata: { name },
  rules: [{ apiGroups: [''], resources, verbs }],
});
const binding = (roleName, subject = {}, namespace) => ({
  metadata: { name: 'b', namespace },
  roleRef: { kind: 'ClusterRole', name: roleName },
  subjects: [{ kind: 'ServiceAccount', namespace: 'storage', name: 'csi', ...subject }],
});
const findings = (bindings, roles, refusals = LISTS, others = []) =>
  refusalFindings(refusals, 'No volume', { ...resolveRbac(bindings, roles), accountsInUse: [USER, ...others] });

test('a binding that names its account in the wrong namespace is one finding, under a key that baselines know', () => {
  expect(findings([binding('r', { namespace: 'kube-system' })], [role('r')])).toMatchObject([
    {
      key: `refused: ${USER} list persistentvolumeclaims`,
      facts: { also: 'list persistentvolumes', rbac: expect.stringContaining('in the namespace kube-system') },
      fix: "In the ClusterRoleBinding b, set the subject's namespace to storage.",
    },
  ]);
});

test.each([
  ['a RoleBinding', [binding('r', {}, 'storage')], [role('r')], /with a ClusterRole and a ClusterRoleBinding/],
  ['a misspelt role', [binding('provisoner')], [role('provisioner')], /ClusterRole provisioner as its roleRef/],
  [
    'a role that is not bound',
    [],
    [role('csi-role')],
    /Bind the ClusterRole csi-role to the ServiceAccount storage\/csi/,
  ],
  ['another account', [binding('r', { name: 'csi-sa' })], [role('r')], /serviceAccountName: csi-sa/],
])('%s is pointed at', (_, bindings, roles, fix) => {
  expect(findings(bindings, roles).map((one) => one.fix)).toEqual([expect.stringMatching(fix)]);
});

test('a role that lacks one verb gets that rule, in a role that reaches no further than its binding', () => {
  const patch = refusal('patch', 'persistentvolumeclaims', { namespace: 'storage' });
  const [[{ fix }], [local]] = [undefined, 'storage'].map((where) =>
    findings([binding('r', {}, where)], [role('r')], [patch]),
  );
  expect(fix).toMatch(/^Add this rule to the ClusterRole r, or apply it as a role of its own:\napiVersion: /);
  expect(fix).toMatch(/kind: ClusterRole\n[^]*- persistentvolumeclaims\s+verbs:\s+- patch\n---\n/);
  expect(local.fix).toMatch(/kind: Role\nmetadata:\n.*\n {2}namespace: storage\n/);
});

test('each rule that a role lacks is a finding of its own', () => {
  const refusals = ['patch', 'delete'].map((verb) => refusal(verb, 'persistentvolumes'));
  expect(findings([binding('r')], [role('r')], refusals)).toHaveLength(2);
});

test.each([
  ["a namesake that another driver's pods use", [binding('r', { namespace: 'other' })], [role('r')]],
  ['a role that allows everything', [binding('all', { namespace: 'old' })], [role('all', ['*'], ['*'])]],
  ['a role of Kubernetes', [binding('system:x')], [role('system:x', ['get'])]],
  ['an unrelated role that is not bound', [], [role('backup')]],
])('%s is left alone', (_, bindings, roles) => {
  const fixes = findings(bindings, roles, LISTS, ['system:serviceaccount:other:csi']).map((one) => one.fix);
  expect(fixes).toEqual(LISTS.map(() => expect.stringMatching(/^Grant it this/)));
});

test('no binding is blamed for what admission refuses', () => {
  const refused = [refusal('patch', 'persistentvolumes', { byAdmission: true })];
  expect(findings([binding('r')], [role('r')], refused)[0].fix).toMatch(/no role would help/);
});
