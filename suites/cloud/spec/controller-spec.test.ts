import { describe, expect, it } from 'vitest';
import { asApplied, parseManifests } from './manifests.ts';
import { binding, daemonSet, flagged, shipped } from './samples.ts';

const ON = '--use-service-account-credentials';
const account = { kind: 'ServiceAccount', name: 'ccm', namespace: 'kube-system' };

it('reads manifests as kubectl does', () => {
  const yaml = `\uFEFF# nothing\r
---\r
{ global: no kind }
---
kind: List
items:
  - { kind: Role, metadata: { name: r, annotations: null }, rules: null, note: 1 }
  - { kind: ClusterRole, metadata: { name: r, namespace: stray } }
---
kind: Role
metadata: { name: r }
note: 2
note: 3
`;

  expect(asApplied(parseManifests(yaml, 'f'), 'here')).toEqual([
    { kind: 'Role', metadata: { name: 'r', namespace: 'here' }, note: 3 },
    { kind: 'ClusterRole', metadata: { name: 'r' } },
  ]);
});

describe('the flags', () => {
  const settings = { kind: 'ConfigMap', metadata: { name: 'settings' }, data: { ON: 'true' } };
  const secret = { kind: 'Secret', metadata: { name: 'settings' }, data: { ON: btoa('true') } };
  const from = { name: 'settings', key: 'ON' };
  const args = ['--cloud-provider', 'acme', `${ON}=$(ON)`];

  it.each<[string, object]>([
    ['command', { command: ['/ccm', '--cloud-provider=acme', ON], env: null }],
    ['both, where the last wins', { command: ['/ccm', `${ON}=false`], args: ['--cloud_provider=acme', `${ON}=1`] }],
    [
      'a variable',
      {
        args,
        env: [
          { name: 'A', value: true },
          { name: 'ON', value: '$(A)' },
        ],
      },
    ],
    ['a ConfigMap', { args, env: [{ name: 'ON', valueFrom: { configMapKeyRef: from } }] }],
    ['a Secret', { args, envFrom: [{ secretRef: from }] }],
    ['a shell line', { command: ['/bin/sh', '-ec'], args: [`echo start\nexec ccm --cloud-provider=acme \\\n ${ON}`] }],
    [
      "a shell's parameters",
      { command: ['bash', '-o', 'pipefail', '-c', 'ccm "$@"', '-'], args: ['--cloud-provider=a', ON] },
    ],
    ['a program with its provider built in', { image: 'example.com/acme-cloud-controller-manager:1', args: [ON] }],
  ])('are found in %s', (_, container) => {
    expect(shipped([daemonSet(container), settings, secret]).credentials).toBe('controller');
  });

  it('reach our controller only if they need no file, gate or variable', () => {
    const theirs = ['--cloud-config=/etc/x', '--feature-gates=X=true', '--acme-zone', 'a', '--cluster-name=$(NAME)'];

    expect(shipped([flagged(...theirs, '--kube-api-qps', '5')]).flags).toEqual(['--kube-api-qps=5']);
  });
});

it('tells the controller from its sidecars, its alternatives and its neighbours', () => {
  const containers = [
    { name: 'proxy', image: 'acme/cloud-controller-manager' },
    { name: 'main', args: ['--cloud-provider=acme'] },
  ];
  const others = [
    daemonSet({ image: 'cluster-autoscaler', args: ['--cloud-provider=acme'] }, {}, 'scaler'),
    daemonSet({ args: ['--cloud-provider=external'] }, {}, 'manager'),
    { kind: 'Pod', metadata: { name: 'bare' }, spec: { containers } },
    { kind: 'ServiceMonitor', metadata: { name: 'm' }, spec: { endpoints: [] } },
  ];

  expect(shipped([...others, daemonSet({}, { containers })]).workload.title).toBe('DaemonSet ccm (container main)');
});

it.each<[object[], object, RegExp]>([
  [[], {}, /no cloud controller.*no object at all/],
  [[daemonSet({ image: 'web' })], {}, /no cloud controller.*Found: DaemonSet/],
  [
    [flagged(), daemonSet({ args: ['--cloud-provider=b'] }, {}, 'b')],
    {},
    /2 cloud controllers: DaemonSet ccm, DaemonSet b/,
  ],
  [[flagged(`${ON}=$(MODE)`)], {}, /\$\(MODE\) decides what it needs/],
  [[flagged('--leader-elect=no')], {}, /neither true nor false/],
  [
    [
      flagged(),
      binding('r'),
      { kind: 'ClusterRole', metadata: { name: 'r' }, rules: [{ verbs: ['get'], resources: ['nodes'] }] },
    ],
    {},
    /ClusterRole r is not valid:\n.*apiGroups/,
  ],
  [[flagged(ON)], { needs: [{ resources: ['secrets'], verbs: ['get'] }] }, /requires a clientName/],
])('refuses what cannot be installed: %#', (objects, declared, message) => {
  expect(() => shipped(objects, declared)).toThrow(message);
});

it.each<[string[], string[], object?]>([
  [[], ['node', 'node-lifecycle', 'service']],
  [['--cluster-cidr=$(RANGE)'], ['node', 'node-lifecycle', 'service', 'route']],
  [['--controllers=route', '--allocate-node-cidrs'], ['route']],
  [['--controllers=route', '--allocate-node-cidrs', '--configure-cloud-routes=false'], []],
  [['--controllers=route', '--cluster-cidr=10.0.0.0/8', '--allocate-node-cidrs=false'], []],
  [['--controllers=*,-cloud-node,tagging', '--controllers', '-service-lb-controller'], ['node-lifecycle']],
  [['--controllers=-service'], []],
  [['--cloud-provider=vsphere'], ['node', 'node-lifecycle']],
  [['--cloud-provider=vsphere'], ['service'], { loops: ['service'] }],
])('with %j runs %j', (flags, loops, declared) => {
  expect(shipped([flagged(...flags)], declared).loops).toEqual(loops);
});

it("knows the lease, and the library's default", () => {
  const own = ['--leader-elect-resource-name=l', '--leader-elect-resource-namespace=n'];

  expect([[], own, ['--leader-elect=false']].map((flags) => shipped([flagged(...flags)]).lease)).toEqual([
    { name: 'cloud-controller-manager', namespace: 'kube-system' },
    { name: 'l', namespace: 'n' },
    undefined,
  ]);
});

it("holds only OpenStack to OpenStack's needs, and lets the user say otherwise", () => {
  const openstack = [flagged('--cloud-provider=openstack')];

  expect(shipped(openstack).needs[0]).toMatchObject({ resources: ['services'], verbs: ['patch'] });
  expect(shipped(openstack, { clientName: 'old', needs: [] })).toMatchObject({ clientName: 'old', needs: [] });
  expect(shipped([flagged()])).toMatchObject({ clientName: undefined, needs: [] });
});

describe('the listener', () => {
  const serving = daemonSet({ args: ['--cloud-provider=a'], ports: [{ name: 'https', containerPort: 10258 }] });
  const service = (port: object) => ({ kind: 'Service', metadata: { name: 's' }, spec: { ports: [port] } });

  it.each<[string, object[], boolean]>([
    ['private', [serving, service({ port: 10258, targetPort: 8233 })], false],
    ['private', [flagged('--bind-address=127.0.0.1'), service({ port: 10258 })], false],
    ['none', [flagged('--secure-port=0')], false],
    ['offered', [flagged('--bind-address=0.0.0.0')], true],
    ['offered', [flagged('--bind-address=::', '--authorization-always-allow-paths=/healthz,/metrics')], false],
    ['offered', [serving, service({ port: 443, targetPort: 'https' })], true],
    ['offered', [serving, { kind: 'PodMonitor', spec: { podMetricsEndpoints: [{ port: 'https' }] } }], true],
  ])('is %s: %#', (listener, objects, checksCallers) => {
    expect(shipped(objects)).toMatchObject({ listener, checksCallers });
  });
});

it('takes a kubeconfig to be of whoever is bound', () => {
  const user = (name: string) => ({ kind: 'User', name });
  const bound = (...subjects: object[]) => shipped([flagged('--kubeconfig=/etc/ccm.conf'), binding('r', ...subjects)]);

  expect(bound(user('u')).root.user).toBe('u');
  expect(bound(user('u'), account).root.user).toBe('system:serviceaccount:kube-system:ccm');
  expect(bound(user('u'), user('v')).unjudgeable).toMatch(/whoever is in \/etc\/ccm\.conf/);
  expect(shipped([flagged(), binding('r', user('u'))]).root.user).toBe('system:serviceaccount:kube-system:ccm');
});

it('gathers the rules of an aggregated role', () => {
  const rule = (resource: string) => ({ apiGroups: [''], resources: [resource], verbs: ['get'] });
  const part = (name: string, to: string) => ({
    kind: 'ClusterRole',
    metadata: { name, labels: { to } },
    rules: [rule(name)],
  });
  const whole = { ...part('r', 'r'), aggregationRule: { clusterRoleSelectors: [{ matchLabels: { to: 'r' } }] } };

  const { bindings } = shipped([flagged(), binding('r', account), whole, part('nodes', 'r'), part('pods', 'x')]);

  expect(bindings).toMatchObject([{ shipsRole: true, rules: [rule('nodes')] }]);
});
