import { expect, it } from 'vitest';
import { permissionTo, type RoleBinding } from '../../../harness/platforms/kubernetes/access/bindings.ts';
import { accountActor, annotates, isGranted, requirementsOf, requirementsText, type Conduct } from './needs.ts';

const root = accountActor('ccm', 'cloud');
const idle: Conduct = {
  root,
  loops: [],
  lease: undefined,
  readsAuthorities: false,
  checksCallers: false,
  clientName: undefined,
  needs: [],
};
const patching = [{ apiGroups: [''], resources: ['services'], verbs: ['patch'] }];

it('asks nothing for what is turned off', () => {
  expect(requirementsOf(idle, 'controller', [])).toEqual([]);
});

it('gives each request to the account that makes it', () => {
  const conduct: Conduct = { ...idle, loops: ['route'], clientName: 'own', needs: patching };
  const text = (...args: ['shared' | 'controller', string[]]) =>
    requirementsText(requirementsOf(conduct, ...args)).replaceAll('system:serviceaccount:', '');

  expect(text('shared', [])).toBe('cloud:ccm may list nodes, watch nodes, patch nodes/status, patch services');
  expect(text('controller', ['own'])).toMatch(
    /create serviceaccounts in kube-system, .*token kube-system\/own, list nodes, watch nodes; kube-system:route-controller may patch nodes\/status; kube-system:own may patch services$/,
  );
  expect(text('controller', ['own', 'route-controller'])).not.toContain('create serviceaccounts in');
});

it('annotates only for a provider that patches Services everywhere', () => {
  const needs = [patching, [], patching.map((need) => ({ ...need, namespace: 'one' }))];

  expect(needs.map((some) => annotates({ ...idle, needs: some }))).toEqual([true, false, false]);
});

it.each<[Partial<RoleBinding>, string[] | undefined, boolean]>([
  [{}, undefined, true],
  [{ namespace: 'a' }, ['s'], true],
  [{ namespace: 'b' }, undefined, false],
  [{}, ['other'], false],
  [{ subjects: [{ kind: 'User', name: 'ccm' }] }, undefined, false],
])('reads a binding as RBAC does: %j %j', (change, resourceNames, granted) => {
  const binding = {
    name: 'b',
    role: { kind: 'ClusterRole', name: 'r' },
    subjects: [{ kind: 'Group', name: 'system:serviceaccounts:cloud' }],
    rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['*'], resourceNames }],
    ...change,
  };
  const permission = { ...permissionTo('get', 'secrets'), namespace: 'a', name: 's' };

  expect(isGranted({ who: root, permission, declared: true }, [binding])).toBe(granted);
});
