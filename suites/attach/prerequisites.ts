/** What every check that mounts a CSI volume rests on. */
export const DRIVER_WORKS = ['attach/driver-registers'];

/** What every check rests on that attaches a volume and expects to find its files again. */
export const VOLUMES_WORK = ['attach/data-survives-a-new-workload', 'attach/data-lands-in-the-volume'];

export const ATTACHMENT_WORKS = [
  ...DRIVER_WORKS,
  'attach/attachment-is-created',
  'attach/controller-creates-the-attachment',
];
