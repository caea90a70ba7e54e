import { plainDriver, type Change, type Driver, type Fault } from '../../../harness/sdk/index.ts';

const ATTACHING = { attach: true, attacher: true };

/** Each class as it should be, and its mistake. */
const CLASSES: Record<string, [right: Partial<Driver>, wrong: Partial<Driver>]> = {
  unattached: [ATTACHING, { attacher: false }],
  unpropagated: [{ parameters: { mode: '0777' } }, { mountPropagation: false }],
  untyped: [{}, { fsType: undefined }],
  ungrouped: [{ args: ['--mount-group'] }, { args: ['--mount-group', '--defect=ignore-mount-group'] }],
  forgetful: [{}, { args: ['--defect=wipe-on-registration'] }],
};

/** Deploys drivers that stand for a user's own, and names their classes in the target. */
function withOwnClasses(broken: boolean): Change {
  return {
    target: (target) => ({ ...target, ownStorage: Object.keys(CLASSES).map((id) => `seatrial-${id}`) }),
    deployment(deployment, node) {
      const own = Object.entries(CLASSES).map(([id, [right, wrong]]) => ({
        ...plainDriver(id, node),
        ...right,
        ...(broken && wrong),
      }));
      return { ...deployment, drivers: [...deployment.drivers, ...own] };
    },
  };
}

export const ownClassesMisdeployed: Fault = {
  id: 'own-classes-misdeployed',
  title:
    "Of five classes of the user's own, one has no attacher, one no mount propagation, one no fsType, one ignores the group, and one empties its volumes when it registers.",
  distributions: ['kind', 'k3s'],
  ...withOwnClasses(true),
  control: withOwnClasses(false),
  breaks: [
    '*/own-storage-*',
    'storage/volume-is-provisioned-and-mounted',
    'storage/volume-keeps-its-data',
    'storage/fsgroup-*',
    'storage/mounted-volume-survives-*',
  ],
  names: [/no attacher/, /Data was lost/, /fstype in the StorageClass seatrial-untyped/, /was not applied/],
  causes: [
    /^seatrial-unattached: no-attacher$/,
    /^seatrial-unpropagated: (data-lost|fsgroup-not-applied|root-only: .*)$/,
    /^seatrial-forgetful: data-lost$/,
    /^seatrial-untyped: class-without-fstype$/,
    /^seatrial-ungrouped: (fsgroup-not-applied|root-only: 0:0 755)$/,
  ],
};
