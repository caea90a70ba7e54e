import type * as k8s from '@kubernetes/client-node';
import { RBAC, roleAndBinding } from '../access/least-rule.ts';
import { DRIVER_NAMESPACE } from '../cluster.ts';
import { SNAPSHOT_GROUP } from './snapshot-api.ts';

export type Sidecar = 'csi-attacher' | 'csi-provisioner' | 'csi-resizer' | 'csi-snapshotter' | 'snapshot-controller';

const READ = ['get', 'list', 'watch'];
const STORAGE = ['storage.k8s.io'];
const SNAPSHOTS = [SNAPSHOT_GROUP];
const EVENTS = { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] };

/** The least that each needs without leader election or secrets. */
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
    { apiGroups: [''], resources: ['nodes'], verbs: READ },
    { apiGroups: STORAGE, resources: ['storageclasses', 'volumeattachments', 'csinodes'], verbs: READ },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshots'], verbs: [...READ, 'update'] },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshotcontents'], verbs: ['get'] },
    EVENTS,
  ],
  'csi-resizer': [
    { apiGroups: [''], resources: ['persistentvolumes'], verbs: [...READ, 'patch'] },
    { apiGroups: [''], resources: ['persistentvolumeclaims', 'pods'], verbs: READ },
    { apiGroups: [''], resources: ['persistentvolumeclaims/status'], verbs: ['patch'] },
    { apiGroups: STORAGE, resources: ['volumeattributesclasses'], verbs: READ },
    EVENTS,
  ],
  'csi-snapshotter': [
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshotclasses'], verbs: READ },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshotcontents'], verbs: [...READ, 'update', 'patch'] },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshotcontents/status'], verbs: ['update', 'patch'] },
    EVENTS,
  ],
  'snapshot-controller': [
    { apiGroups: [''], resources: ['persistentvolumes'], verbs: READ },
    { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: [...READ, 'update'] },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshotclasses'], verbs: READ },
    { apiGroups: SNAPSHOTS, resources: ['volumesnapshots'], verbs: [...READ, 'update', 'patch', 'delete'] },
    {
      apiGroups: SNAPSHOTS,
      resources: ['volumesnapshotcontents'],
      verbs: [...READ, 'create', 'update', 'patch', 'delete'],
    },
    {
      apiGroups: SNAPSHOTS,
      resources: ['volumesnapshots/status', 'volumesnapshotcontents/status'],
      verbs: ['update', 'patch'],
    },
    EVENTS,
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
