import type { Access, DriverProfile, VolumeRequest } from '../../harness/sdk/index.ts';

export interface Case {
  request: VolumeRequest & { driver: DriverProfile };
  readOnly: boolean;
}

const DRIVERS = ['csi', 'csi-policy-file', 'csi-policy-none'] as const;
const FS_TYPES = ['ext4', 'none'] as const;
const ACCESS: Access[][] = [
  ['ReadWriteOnce'],
  ['ReadWriteOnce', 'ReadWriteMany'],
  ['ReadWriteOncePod'],
  ['ReadWriteMany'],
  ['ReadOnlyMany'],
];

const requests: Case['request'][] = DRIVERS.flatMap((driver) =>
  FS_TYPES.flatMap((fsType): Case['request'][] => [
    ...ACCESS.map((access) => ({ driver, fsType, access })),
    { driver, fsType, lifetime: 'inline' },
    { driver, fsType, lifetime: 'ephemeral', access: ['ReadWriteOnce'] },
    { driver, fsType, lifetime: 'ephemeral', access: ['ReadWriteMany'] },
  ]),
);

/** Policy × fsType × access mode × lifetime × read-only. A generic ephemeral volume cannot be asked for read-only. */
export const cases: Case[] = [
  ...requests.map((request) => ({ request, readOnly: false })),
  ...requests.filter(({ lifetime }) => lifetime !== 'ephemeral').map((request) => ({ request, readOnly: true })),
  // Under the policy that re-owns everything else. One is enough, and each takes two of the host's loop devices.
  { request: { driver: 'csi-policy-file', block: true }, readOnly: false },
];

export function hasMode({ request }: Case, mode: Access): boolean {
  return [request.access].flat().includes(mode);
}
