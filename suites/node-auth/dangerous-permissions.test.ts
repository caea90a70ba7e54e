import { describe, expect, test } from 'vitest';
import type { Identity, RoleBinding, Rule, Subject } from '../../harness/sdk/index.ts';
import {
  bootstrapIdentities,
  grantFinding,
  grantsOf,
  joiningGroup,
  type DangerousPermission,
} from './diagnosis/grants.ts';
import { nodeCredentials, otherBootstrappers } from './diagnosis/node-credentials.ts';
import * as permissions from './dangerous-permissions.ts';

const TOKENS = 'system:bootstrappers:kubeadm:default-node-token';
const node = { user: 'system:node:a', groups: ['system:nodes', 'system:authenticated'] };
const anonymous = { user: 'system:anonymous', groups: ['system:unauthenticated'] };
const ofNodes: DangerousPermission[] = [
  ...permissions.dangerousForNodes,
  ...Object.values(permissions).filter((one): one is DangerousPermission => 'does' in one),
];

const group = (name: string): Subject => ({ kind: 'Group', name });
const user = (name: string): Subject => ({ kind: 'User', name });
const rule = (verbs: string, resources: string, apiGroup = '', resourceNames?: string[]): Rule => ({
  verbs: verbs.split(' '),
  resources: resources.split(' '),
  apiGroups: [apiGroup],
  resourceNames,
});
function binding(qualified: string, subjects: Subject[], ...rules: Rule[]): RoleBinding {
  const [name = '', namespace] = qualified.split('/').reverse();
  return { name, namespace, role: { kind: 'ClusterRole', name }, subjects, rules };
}
const keys = (bindings: RoleBinding[], identities: Identity[], table: DangerousPermission[]) =>
  grantsOf(bindings, identities, table).map((grant) => grantFinding('they', grant).key);

const requests = (verbs: string, subresource = '') =>
  rule(verbs, `certificatesigningrequests${subresource}`, 'certificates.k8s.io');
const namedConfigMap = (name: string) => rule('get', 'configmaps', '', [name]);
const everything = rule('*', '*', '*');
const everyone = [group('system:authenticated'), group('system:unauthenticated')];

const upstream = [
  binding('cluster-admin', [group('system:masters')], everything),
  binding('system:node', [], rule('get list watch', 'secrets configmaps')),
  binding('system:node-proxier', [user('system:kube-proxy')], rule('get list watch', 'nodes')),
  binding('system:public-info-viewer', everyone, { verbs: ['get'] }),
  binding(
    'system:basic-user',
    [group('system:authenticated')],
    rule('create', 'selfsubjectaccessreviews selfsubjectrulesreviews', 'authorization.k8s.io'),
  ),
];
const kubeadm = [
  ...upstream,
  binding('kubeadm:cluster-admins', [group('kubeadm:cluster-admins')], everything),
  binding('kubeadm:get-nodes', [group(TOKENS)], rule('get', 'nodes')),
  binding('kubeadm:kubelet-bootstrap', [group(TOKENS)], requests('create get list watch')),
  binding('kubeadm:node-autoapprove-bootstrap', [group(TOKENS)], requests('create', '/nodeclient')),
  binding(
    'kubeadm:node-autoapprove-certificate-rotation',
    [group('system:nodes')],
    requests('create', '/selfnodeclient'),
  ),
  ...['kubelet-config', 'kubeadm-config'].map((name) =>
    binding(`kube-system/kubeadm:${name}`, [group('system:nodes'), group(TOKENS)], namedConfigMap(name)),
  ),
  binding('kube-system/kube-proxy', [group(TOKENS)], namedConfigMap('kube-proxy')),
  binding('kube-system/kubeadm:kubeadm-certs', [group(TOKENS)], rule('get', 'secrets', '', ['kubeadm-certs'])),
  binding(
    'kube-public/kubeadm:bootstrap-signer-clusterinfo',
    [user('system:anonymous')],
    namedConfigMap('cluster-info'),
  ),
];
const k3s = [
  ...upstream,
  binding('clustercidrs-node', [group('system:nodes')], rule('list watch', 'clustercidrs', 'networking.k8s.io')),
  binding('system:k3s-controller', [user('system:k3s-controller')], rule('get list watch', 'nodes pods')),
  binding('kube-apiserver-kubelet-admin', [user('kube-apiserver')], rule('*', 'nodes/proxy')),
  binding('k3s-cloud-controller-manager', [user('k3s-cloud-controller-manager')], rule('*', 'nodes')),
];

test.each([
  ['kubeadm', kubeadm],
  ['k3s', k3s],
])('the bindings of a healthy %s cluster hold nothing harmful', (_, bindings) => {
  expect(keys(bindings, [node], ofNodes)).toEqual([]);
  expect(keys(bindings, bootstrapIdentities(bindings), permissions.dangerousForBootstrappers)).toEqual([]);
  expect(keys(bindings, [anonymous], permissions.dangerousForAnonymous)).toEqual([]);
});

describe('a dangerous permission is found however it was granted', () => {
  const nodes = [group('system:nodes')];
  const secrets = rule('get', 'secrets');

  test.each<[string, RoleBinding, DangerousPermission]>([
    ['by any verb', binding('x', nodes, rule('*', 'secrets')), permissions.readSecrets],
    ['by any resource', binding('x', nodes, rule('watch', '*')), permissions.readSecrets],
    ['by any API group', binding('x', nodes, rule('create', 'volumeattachments', '*')), permissions.takeVolumes],
    ['by any status', binding('x', nodes, rule('patch', '*/status', 'storage.k8s.io')), permissions.takeVolumes],
    ['in one namespace', binding('shop/x', nodes, secrets), permissions.readSecrets],
    ['for one name', binding('shop/x', nodes, rule('get', 'secrets', '', ['db'])), permissions.readSecrets],
    ['through another group', binding('x', [group('system:authenticated')], secrets), permissions.readSecrets],
    ['to the user', binding('x', [user('system:node:a')], secrets), permissions.readSecrets],
  ])('%s', (_, granting, danger) => {
    expect(grantsOf([...kubeadm, granting], [node], [danger])).toMatchObject([{ binding: granting, danger }]);
  });

  test('to a kubelet that runs as a service account', () => {
    const granting = binding('x', [{ kind: 'ServiceAccount', namespace: 'n', name: 'k' }], secrets);
    expect(keys([granting], [{ user: 'system:serviceaccount:n:k', groups: [] }], ofNodes)).toHaveLength(1);
  });

  test.each([group('system:bootstrappers'), group('system:bootstrappers:other'), user('system:bootstrap:abcdef')])(
    'to the bootstrapper $name',
    (subject) => {
      const bindings = [...kubeadm, binding('x', [subject], rule('create', 'pods'))];
      expect(keys(bindings, bootstrapIdentities(bindings), permissions.dangerousForBootstrappers)).toEqual([
        'granted: they may write pods, by ClusterRoleBinding x',
      ]);
    },
  );

  test.each<[string, RoleBinding]>([
    ['a cluster-wide resource in a RoleBinding', binding('shop/x', nodes, rule('*', 'volumeattachments', '*'))],
    ['a create that is limited to names', binding('x', nodes, rule('create', 'volumeattachments', '*', ['one']))],
    ['a resource of that name in another API group', binding('x', nodes, rule('get', 'secrets', 'example.com'))],
    ['a user who has the name of the group', binding('x', [user('system:nodes')], everything)],
    ['a role that does not exist', binding('x', nodes)],
  ])('but not in %s', (_, harmless) => {
    expect(keys([harmless], [node], ofNodes)).toEqual([]);
  });

  test('once for each binding and permission, so that a baseline for one hides no other', () => {
    const bindings = [binding('one', nodes, rule('get list delete', 'secrets')), binding('shop/two', nodes, secrets)];
    expect(
      keys(bindings, [node, { ...node, user: 'system:node:b' }], [permissions.readSecrets, permissions.writeSecrets]),
    ).toEqual([
      'granted: they may read unrelated secrets, by ClusterRoleBinding one',
      'granted: they may write secrets, by ClusterRoleBinding one',
      'granted: they may read unrelated secrets, by RoleBinding shop/two',
    ]);
  });
});

describe('the joining group', () => {
  test('is the one that gets furthest', () => {
    expect(joiningGroup([binding('x', [group('system:bootstrappers:a')], requests('create')), ...kubeadm])).toBe(
      TOKENS,
    );
  });

  test('is still found when its certificate bindings are gone', () => {
    expect(joiningGroup(kubeadm.filter(({ name }) => !name.includes('bootstrap')))).toBe(TOKENS);
  });

  test('does not exist on EKS, whose nodes are in system:bootstrappers', () => {
    const subjects = [group('system:bootstrappers'), group('system:nodes')];
    const eks = binding('eks:node-bootstrapper', subjects, requests('create', '/selfnodeserver'));
    expect(joiningGroup([...upstream, eks])).toBeUndefined();
  });

  test('is system:bootstrappers where that may ask for certificates', () => {
    expect(joiningGroup([binding('x', [group('system:bootstrappers')], requests('create'))])).toBe(
      'system:bootstrappers',
    );
  });

  test('does not exist on k3s', () => {
    expect(joiningGroup(k3s)).toBeUndefined();
  });
});

test.each<[Rule, string | undefined]>([
  [rule('impersonate:user-info', 'users', 'authentication.k8s.io'), 'use constrained impersonation'],
  [rule('*', 'nodes', 'authentication.k8s.io'), 'use constrained impersonation'],
  [rule('impersonate-on:serviceaccount:update', 'deployments/scale', 'apps'), 'use constrained impersonation'],
  [rule('patch', 'mutatingadmissionpolicybindings', 'admissionregistration.k8s.io'), 'change admission'],
  [rule('get', 'nodes/configz'), "read any kubelet's pods, settings or logs"],
  [rule('create', 'nodes/checkpoint'), 'checkpoint any container'],
  [rule('get', 'nodes/metrics nodes/stats nodes/healthz'), undefined],
  [rule('*', 'events'), undefined],
])('nodes that are granted %j may %s', (granted, does) => {
  const found = grantsOf([binding('x', [group('system:nodes')], granted)], [node], permissions.dangerousForNodes);
  expect(found.map(({ danger }) => danger.does)).toEqual(does ? [does] : []);
});

test('ConfigMaps that a namespace shares with every user count against nodes, and not against bootstrappers', () => {
  const read = rule('get', 'configmaps');
  const shared = binding('openshift/shared-resource-viewers', [group('system:authenticated')], read);
  const ofTokens = (...bindings: RoleBinding[]) =>
    keys(bindings, bootstrapIdentities(bindings), permissions.dangerousForBootstrappers);
  expect(keys([shared], [node], ofNodes)).toHaveLength(1);
  expect(ofTokens(shared)).toEqual([]);
  expect(ofTokens(binding('x', [group('system:authenticated')], read))).toHaveLength(1);
  expect(ofTokens(binding('shop/x', [group('system:authenticated'), group(TOKENS)], read))).toHaveLength(1);
});

describe("a node's further credentials", () => {
  const found = (bindings: RoleBinding[]) =>
    keys(bindings, nodeCredentials(bindings, []), permissions.dangerousForNodeCredentials);

  test('are known on k3s, and hold only what a network agent needs', () => {
    expect(nodeCredentials(k3s, []).map((one) => one.user)).toEqual(['system:k3s-controller', 'system:kube-proxy']);
    expect(found(k3s)).toEqual([]);
  });

  test('are not confined by NodeRestriction', () => {
    const tokens = binding('x', [user('system:rke2-controller')], rule('create', 'serviceaccounts/token'));
    expect(found([tokens])).toEqual(['granted: they may get the tokens of service accounts, by ClusterRoleBinding x']);
  });

  test('are only those of the target elsewhere', () => {
    expect(nodeCredentials(kubeadm, [node])).toEqual([node]);
  });
});

test('whoever has a role for joining is a bootstrapper, and no administrator or operator is', () => {
  const account = { kind: 'ServiceAccount', namespace: 'machines', name: 'joiner' };
  const bindings = [
    ...kubeadm,
    binding('system:node-bootstrapper', [account, group('system:nodes')], requests('create')),
    binding('gce', [user('kubelet')], requests('create', '/nodeclient')),
    binding(
      'operator',
      [{ ...account, name: 'operator' }, group('joiners')],
      requests('create', '/nodeclient'),
      rule('get', 'secrets'),
    ),
    binding('mesh', [user('mesh')], requests('create')),
  ];
  expect(otherBootstrappers(bindings).map((one) => one.user)).toEqual([
    'system:serviceaccount:machines:joiner',
    'kubelet',
    'a member of joiners',
  ]);
});
