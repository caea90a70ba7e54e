import { expect, it } from 'vitest';
import {
  flagOf,
  grantsIn,
  leaseOf,
  listenerOf,
  parseManifests,
  splitWorkload,
  withOurController,
} from './manifests.ts';

function rendered(...flags: string[]) {
  return parseManifests(`
---
# A template that rendered nothing.
---
{ apiVersion: v1, kind: ClusterRole, metadata: { name: r }, rules: [{ verbs: [get], resources: [nodes] }] }
---
apiVersion: v1
kind: ClusterRoleBinding
metadata: { name: b }
roleRef: { kind: ClusterRole, name: r }
subjects: [{ kind: ServiceAccount, name: ccm, namespace: cloud }]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: ccm }
spec:
  template:
    metadata: { labels: { app: ccm } }
    spec:
      serviceAccountName: ccm
      containers: [{ name: c, image: theirs, args: ${JSON.stringify(flags)} }]
`);
}

const workloadWith = (...flags: string[]) => splitWorkload(rendered('--cloud-provider=x', ...flags)).workload;

it('says so when no workload is a cloud controller', () => {
  expect(() => splitWorkload(rendered('--v=2'))).toThrow(/--cloud-provider/);
});

it.each([
  [['--a=1', '--a=2', '--ab=3'], '2'],
  [['--a', '1'], '1'],
  [['--a', '--b'], 'true'],
  [['--ab=3'], undefined],
])('reads a flag from %j', (flags, value) => {
  expect(flagOf(workloadWith(...flags), 'a')).toBe(value);
});

it("falls back on the library's defaults", () => {
  expect(leaseOf(workloadWith())).toEqual({ name: 'cloud-controller-manager', namespace: 'kube-system' });
  expect(
    [[], ['--bind-address=127.0.0.1'], ['--secure-port=0']].map((flags) => listenerOf(workloadWith(...flags))),
  ).toEqual(['cluster', 'loopback', 'none']);
});

it('swaps the image, and keeps the account, labels and flags', () => {
  const theirs = workloadWith('--use-service-account-credentials=true');

  const ours = withOurController(theirs, { image: 'ours', node: 'n', env: [{ name: 'A' }], labels: { run: '1' } });

  expect(ours.spec.template).toMatchObject({
    metadata: { labels: { app: 'ccm', run: '1' } },
    spec: { serviceAccountName: 'ccm', nodeName: 'n', containers: [{ image: 'ours', env: [{ name: 'A' }] }] },
  });
  expect(flagOf(ours, 'use-service-account-credentials')).toBe('true');
  expect(theirs).toEqual(workloadWith('--use-service-account-credentials=true'));
});

it("pairs each subject with its role's rules", () => {
  expect(grantsIn(rendered())).toEqual([
    {
      binding: 'ClusterRoleBinding b',
      subject: { kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' },
      rules: [{ verbs: ['get'], resources: ['nodes'] }],
    },
  ]);
});
