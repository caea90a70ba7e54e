import type * as k8s from '@kubernetes/client-node';
import { RBAC, roleAndBinding } from '../access/least-rule.ts';
import { DRIVER_NAMESPACE } from '../cluster.ts';

export type Sidecar = 'csi-attacher' | 'csi-provisioner';

const READ = ['get', 'list', 'watch'];
const STORAGE = ['storage.k8s.io'];

/** The least that each needs without leader election, topology, snapshots or secrets. */
const RULES: Record<Sidecar, k8s.V1PolicyRule[]> = {
  'csi-attacher': [
    { apiGroups: [''], resources: ['persistentvolumes'], verbs: [...READ, 'patch'] },
    { apiGroups: STORAGE, resources: ['csinodes'], verbs: READ },
    { apiGroups: STORAGE, resources: ['volumeattachments'], verbs: [...READ, 'patch'] },
    { apiGroups: STORAGE, resources: ['volumeattachments/status'], verbs: ['patch'] },
  ],
  'csi-provisioner': [
    { apiGroups: [''], resources: ['persistentvolumes'], verbs: [...READ, 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: [...READ, 'update'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
    { apiGroups: STORAGE, resources: ['storageclasses', 'volumeattachments'], verbs: READ },
  ],
};

export function serviceAccount(namespace: string, name: string): k8s.KubernetesObject {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } };
}

/** A sidecar's own account, role and binding. */
export function sidecarAccess(sidecar: Sidecar, omitted: string[] = []): k8s.KubernetesObject[] {
  const rules = RULES[sidecar].filter(({ resources }) => !resources?.some((resource) => omitted.includes(resource)));
  const subject = { kind: 'ServiceAccount', namespace: DRIVER_NAMESPACE, name: sidecar };
  return [
    serviceAccount(DRIVER_NAMESPACE, sidecar),
    ...roleAndBinding({ name: `seatrial-${sidecar}` }, rules, subject),
  ];
}

/** On OpenShift, lets the accounts of our drivers' namespace run privileged pods. */
export function privilegedSccAccess(): k8s.KubernetesObject[] {
  const rule = {
    apiGroups: ['security.openshift.io'],
    resources: ['securitycontextconstraints'],
    resourceNames: ['privileged'],
    verbs: ['use'],
  };
  const subject = { apiGroup: RBAC, kind: 'Group', name: `system:serviceaccounts:${DRIVER_NAMESPACE}` };
  return roleAndBinding({ namespace: DRIVER_NAMESPACE, name: 'privileged-scc' }, [rule], subject);
}
