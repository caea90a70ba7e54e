import { expect, it } from 'vitest';
import { flagged, shipped } from '../spec/samples.ts';
import { requirementsOf } from './needs.ts';
import { lostOutsideKubeSystem } from './other-namespace.ts';

/** A chart that grants leases, and nothing else, in this namespace or else in the release's. */
function adviceOn(leaseNamespace?: string): string[] {
  const [here, there] = ['kube-system', 'acme'].map((namespace) => {
    const metadata = { name: 'leases', namespace: leaseNamespace };
    const rules = [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['*'] }];
    const subjects = [{ kind: 'ServiceAccount', name: 'ccm', namespace }];
    const binding = { kind: 'RoleBinding', metadata, roleRef: { kind: 'Role', name: 'leases' }, subjects };
    const spec = shipped([flagged(), { kind: 'Role', metadata, rules }, binding], { namespace });
    return { requirements: requirementsOf(spec, 'shared', []), bindings: spec.bindings };
  });
  return lostOutsideKubeSystem(here, there, 'acme');
}

it('names what only the move to another namespace takes away', () => {
  const [advice] = adviceOn();
  expect(advice).toMatch(/only in kube-system.*acme:ccm may get leases\S+ kube-system\/cloud-controller-manager/);
  expect(advice).not.toContain('nodes');
});

it('is silent on a chart that binds in kube-system wherever it is', () => {
  expect(adviceOn('kube-system')).toEqual([]);
});
