import type { V1Container } from '@kubernetes/client-node';
import { permissionTo, type Permission } from '../access/bindings.ts';
import { flagOf, isStockSidecar, roleOf, type SidecarRole } from './sidecar-roles.ts';

/** A sidecar makes or changes something, and later takes it away again. */
export type Work = 'make' | 'remove';

export interface Need {
  role: SidecarRole;
  permission: Permission;
  /** The work that stops without it. Default: all. */
  work?: Work | undefined;
  /** Only some releases or settings ask for it, so it counts only where the sidecar's log shows it refused. */
  ifAsked: boolean;
}

const ATTACHMENTS = 'volumeattachments.storage.k8s.io';
const CSI_NODES = 'csinodes.storage.k8s.io';
const SNAPSHOTS = 'volumesnapshots.snapshot.storage.k8s.io';
const CONTENTS = 'volumesnapshotcontents.snapshot.storage.k8s.io';
const SNAPSHOT_CLASSES = 'volumesnapshotclasses.snapshot.storage.k8s.io';

type Row = [verbs: string[], resources: string[], work?: Work];

/** A sidecar does nothing until each of its lists has been served. Being refused a watch or an event only slows it. */
const NEEDS: Record<SidecarRole, { always: Row[]; ifAsked: Row[] }> = {
  provisioner: {
    always: [
      [['list'], ['persistentvolumeclaims', 'persistentvolumes', 'storageclasses.storage.k8s.io']],
      [['create'], ['persistentvolumes'], 'make'],
      [['delete'], ['persistentvolumes'], 'remove'],
    ],
    ifAsked: [
      [['list'], [ATTACHMENTS, CSI_NODES, 'nodes']],
      [['patch', 'update'], ['persistentvolumes'], 'remove'],
    ],
  },
  attacher: {
    always: [
      [['list'], [ATTACHMENTS, 'persistentvolumes']],
      [['patch'], [ATTACHMENTS, `${ATTACHMENTS}/status`]],
    ],
    ifAsked: [
      [['list'], [CSI_NODES]],
      [['patch', 'update'], ['persistentvolumes'], 'make'],
    ],
  },
  resizer: {
    always: [
      [['list'], ['persistentvolumeclaims', 'persistentvolumes']],
      [['patch'], ['persistentvolumes', 'persistentvolumeclaims/status']],
    ],
    ifAsked: [[['list'], ['pods']]],
  },
  snapshotter: {
    always: [[['list'], [CONTENTS, SNAPSHOT_CLASSES]]],
    ifAsked: [
      [
        ['patch', 'update'],
        [CONTENTS, `${CONTENTS}/status`],
      ],
    ],
  },
  'snapshot-controller': {
    always: [
      [['list'], [SNAPSHOTS, CONTENTS, SNAPSHOT_CLASSES, 'persistentvolumeclaims']],
      [['create'], [CONTENTS], 'make'],
      [['delete'], [CONTENTS], 'remove'],
    ],
    ifAsked: [
      [['get', 'list'], ['persistentvolumes']],
      [['list'], ['nodes']],
      [
        ['patch', 'update'],
        [SNAPSHOTS, `${SNAPSHOTS}/status`, CONTENTS, 'persistentvolumeclaims'],
      ],
    ],
  },
};

/** What the container needs, if it is a stock sidecar that acts as its pod's account. */
export function needsOf(container: V1Container, namespace: string): Need[] {
  const role = roleOf(container);
  if (role === undefined || !isStockSidecar(container) || flagOf(container, 'kubeconfig')) return [];
  const expand = (rows: Row[], ifAsked: boolean, where?: string): Need[] =>
    rows.flatMap(([verbs, resources, work]) =>
      resources
        .flatMap((resource) => verbs.map((verb) => permissionTo(verb, resource)))
        .map((permission) => ({ role, permission: { ...permission, namespace: where }, work, ifAsked })),
    );
  const leases: Row[] =
    flagOf(container, 'leader-election') === 'true'
      ? [[['get', 'create', 'update'], ['leases.coordination.k8s.io']]]
      : [];
  const given = flagOf(container, 'leader-election-namespace');
  // Charts fill the flag from a variable that holds the pod's own namespace.
  const ofLeases = given && !given.includes('$') ? given : namespace;
  return [
    ...expand(NEEDS[role].always, false),
    ...expand(leases, false, ofLeases),
    ...expand(NEEDS[role].ifAsked, true),
  ];
}
