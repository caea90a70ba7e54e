import { changeDrivers, withDefects, type Deployment, type Fault } from '../../../harness/sdk/index.ts';

const withBrokenDriver = changeDrivers(['witness-storage'], (driver) =>
  withDefects(
    driver,
    'refuse-delete',
    'node-local',
    'one-publication',
    'refuse-block',
    'ignore-mount-flags',
    'wipe-on-expand',
    'live-snapshot',
    'empty-clone',
  ),
);
const withWrongTopology = changeDrivers(['witness-topology'], (driver) => withDefects(driver, 'wrong-topology'));

const TITLE =
  'A driver deletes nothing, keeps a copy for each node, refuses devices, drops mount options, and gets expansion, snapshots and clones wrong.';
const ON_BOTH = [
  'storage/deleted-volume-leaves-nothing',
  'storage/volume-moves-to-another-node',
  'storage/read-write-many-*',
  'storage/read-only-many-*',
  'storage/block-volume-keeps-its-data',
  'storage/mount-options-are-applied',
  'storage/*-volume-expands',
  'storage/snapshot-is-restored',
  'storage/clone-is-a-copy-of-its-own',
];
const NAMES = [
  /on the other node/,
  /without the options noatime/,
  /after the volume was expanded/,
  /after it was taken/,
  /in its clone/,
];
const CAUSES = [/^seatrial-witness-storage: (data-lost|snapshot-follows-its-source|mount-options-dropped: noatime)$/];

const withoutResizer = changeDrivers(['witness-storage'], () => ({ resizer: false }));

export const defectFaults: Fault[] = [
  {
    id: 'driver-breaks-its-class',
    title: `${TITLE} Another makes each volume on the wrong node.`,
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: (deployment) => withWrongTopology(withBrokenDriver(deployment)),
    breaks: [
      ...ON_BOTH,
      'storage/ephemeral-*',
      'storage/two-pods-*',
      'storage/late-binding-*',
      'storage/every-node-is-served',
    ],
    names: [...NAMES, /never deleted/, /cannot use/],
    causes: [
      ...CAUSES,
      /^seatrial-witness-storage: (VolumeFailedDelete|FailedMount|ProvisioningFailed|FailedMapVolume): /,
      /^seatrial-witness-topology: volume-in-wrong-topology$/,
    ],
  },
  {
    id: 'nomad-plugin-breaks-its-word',
    title: TITLE,
    selfTest: true,
    distributions: ['nomad'],
    deployment: withBrokenDriver,
    breaks: ON_BOTH,
    names: [...NAMES, /could not delete/],
    causes: [...CAUSES, /^seatrial-witness-storage: volume: cannot (create|delete)$/],
  },
  {
    id: 'driver-shares-clones-keeps-snapshots',
    title: "A driver's clones share their source's data, and it deletes no snapshot.",
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['witness-storage'], (driver) =>
      withDefects(driver, 'linked-clone', 'refuse-snapshot-delete'),
    ),
    breaks: ['storage/snapshot-is-restored', 'storage/clone-is-a-copy-of-its-own'],
    names: [/changed the volume that it was cloned from/, /snapshot was never deleted/],
    causes: [/^seatrial-witness-storage: (clone-shares-its-source|snapshot-not-deleted\b.*)$/],
  },
  {
    id: 'no-resizer-or-snapshot-controller',
    title: 'A class promises expansion with no resizer, and the snapshot CRDs have no controller.',
    distributions: ['kind', 'k3s'],
    deployment: (deployment: Deployment) => ({ ...withoutResizer(deployment), snapshotController: false }),
    breaks: ['storage/*-volume-expands', 'storage/snapshot-controller-works'],
    names: [/runs a csi-resizer/, /is a snapshot controller/],
    causes: [/^seatrial-witness-storage: no-resizer$/, /^no-snapshot-controller$/],
  },
];
