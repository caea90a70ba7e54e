import { expect, it } from 'vitest';
import { requirementsOf } from '../../diagnosis/cloud-needs.ts';
import { binding, flagged, shipped } from './sample-shipments.ts';
import { StandIn } from './stand-in.ts';

function standInFor(objects: object[], declared: object = {}) {
  const shipment = shipped(objects, declared);
  const { credentials, bindings, accounts: present } = shipment;
  const requirements = requirementsOf(shipment, credentials, present);
  return { standIn: new StandIn('x', shipment, { credentials, bindings, present, requirements }), requirements };
}

const leases = { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'] };
const role = { kind: 'ClusterRole', metadata: { name: 'r' }, rules: [{ ...leases, resourceNames: ['lock'] }] };

it.each([
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'cloud' }, true],
  [{ kind: 'User', name: 'system:serviceaccount:cloud:ccm' }, true],
  [{ kind: 'Group', name: 'system:serviceaccounts:cloud' }, true],
  [{ kind: 'ServiceAccount', name: 'ccm', namespace: 'kube-system' }, false],
  [{ kind: 'User', name: 'ccm' }, false],
  [{ kind: 'Group', name: 'system:nodes' }, false],
])('grants to the alias alone what %j would get', (subject, reaches) => {
  const objects = [
    flagged('--leader-elect-resource-name=lock'),
    role,
    binding('r', subject, { kind: 'User', name: 'eve' }),
  ];

  const { standIn } = standInFor(objects, { namespace: 'cloud' });

  const metadata = { name: 'x-grant0' };
  const subjects = [{ kind: 'ServiceAccount', name: 'x-as0', namespace: 'x-as1' }];
  const rules = [{ resourceNames: ['lock', standIn.lease?.name] }];
  expect(standIn.grants()).toMatchObject(
    reaches
      ? [
          { metadata, rules },
          { metadata, roleRef: metadata, subjects },
        ]
      : [],
  );
});

it('makes nothing under a real name, and leaves to the library the accounts that nothing ships', () => {
  const objects = [
    flagged('--use-service-account-credentials', '--controllers=service'),
    { kind: 'ServiceAccount', metadata: { name: 'own', namespace: 'kube-system' } },
  ];

  const { standIn } = standInFor(objects, { namespace: 'cloud', clientName: 'own' });

  const { given, left } = standIn.accounts();
  const names = [given, left, standIn.namespaces()].map((some) => some.map(({ metadata }) => metadata?.name ?? ''));
  expect(names.flat().filter((name) => !name.startsWith('x-as'))).toEqual([]);
  expect(names.map((some) => standIn.reveal(some.join()))).toEqual(['ccm,own', 'service-controller', 'cloud']);
});

it('asks about the alias of a lease, and answers with real names', () => {
  const objects = [
    flagged('--kubeconfig=/k', '--leader-elect-resource-namespace=cloud'),
    binding('r', { kind: 'User', name: 'u' }),
  ];
  const { standIn, requirements } = standInFor(objects);

  const review = requirements
    .map((one) => standIn.review(one))
    .find((one) => one.resourceAttributes?.resource === 'leases');

  expect(review).toMatchObject({ user: standIn.root.user, resourceAttributes: standIn.lease });
  expect(standIn.reveal(`"${standIn.lease?.name}": User "${review?.user}" in "${standIn.lease?.namespace}"`)).toBe(
    '"cloud-controller-manager": User "u" in "cloud"',
  );
});
