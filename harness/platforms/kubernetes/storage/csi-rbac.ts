import type {
  KubernetesObject,
  V1ClusterRole,
  V1ClusterRoleBinding,
  V1PolicyRule,
  V1Role,
  V1RoleBinding,
} from '@kubernetes/client-node';
import { DRIVER_NAMESPACE } from '../cluster.ts';

export type Sidecar = 'csi-attacher' | 'csi-provisioner';

const READ = ['get', 'list', 'watch'];
const STORAGE = ['storage.k8s.io'];

/** The least that each needs without leader election, topology, snapshots or secrets. */
const RULES: Record<Sidecar, V1PolicyRule[]> = {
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

/** A sidecar's own account, role and binding. */
export function sidecarAccess(sidecar: Sidecar, lacks: string[] = []): KubernetesObject[] {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = { name: `seatrial-${sidecar}` };
  const role: V1ClusterRole = {
    apiVersion,
    kind: 'ClusterRole',
    metadata,
    rules: RULES[sidecar].filter(({ resources }) => !resources?.some((resource) => lacks.includes(resource))),
  };
  const binding: V1ClusterRoleBinding = {
    apiVersion,
    kind: 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', namespace: DRIVER_NAMESPACE, name: sidecar }],
  };
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { namespace: DRIVER_NAMESPACE, name: sidecar },
  };
  return [account, role, binding];
}

/** On OpenShift, lets the accounts of our drivers' namespace run privileged pods. */
export function privilegedSccAccess(): KubernetesObject[] {
  const apiGroup = 'rbac.authorization.k8s.io';
  const common = { apiVersion: `${apiGroup}/v1`, metadata: { namespace: DRIVER_NAMESPACE, name: 'privileged-scc' } };
  const rule = {
    apiGroups: ['security.openshift.io'],
    resources: ['securitycontextconstraints'],
    resourceNames: ['privileged'],
    verbs: ['use'],
  };
  const role: V1Role = { ...common, kind: 'Role', rules: [rule] };
  const binding: V1RoleBinding = {
    ...common,
    kind: 'RoleBinding',
    roleRef: { apiGroup, kind: 'Role', name: common.metadata.name },
    subjects: [{ apiGroup, kind: 'Group', name: `system:serviceaccounts:${DRIVER_NAMESPACE}` }],
  };
  return [role, binding];
}
