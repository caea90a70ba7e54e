import type { Capability, Operation } from './operation.ts';

export interface Right {
  /** Together they are enough, and none of them can be left out. The first is the operation's own. */
  needs: [Capability, ...Capability[]];
  /** Capabilities that would do in place of the first. */
  or?: Capability[];
}

const WRITING: Right = { needs: ['csi-write-volume', 'plugin:read'] };
const LISTING: Right = { needs: ['csi-list-volume'], or: ['csi-read-volume', 'csi-mount-volume', 'list-jobs'] };

/** The capabilities that each operation requires. */
export const RIGHTS: Record<Operation, Right> = {
  'list plugins': { needs: ['plugin:list'], or: ['plugin:read'] },
  'read a plugin': { needs: ['plugin:read'] },
  'run a plugin': { needs: ['csi-register-plugin', 'submit-job'] },
  'list volumes': LISTING,
  'list the volumes of every namespace': LISTING,
  'read a volume': { needs: ['csi-read-volume'], or: ['csi-mount-volume', 'read-job'] },
  'create a volume': WRITING,
  'create a volume by way of its own namespace': WRITING,
  'register a volume': WRITING,
  'register a volume by way of its own namespace': WRITING,
  'deregister a volume': { needs: ['csi-write-volume'] },
  'delete a volume': WRITING,
  'detach a volume': { needs: ['csi-mount-volume', 'plugin:read'] },
  'mount a volume': { needs: ['csi-mount-volume', 'plugin:read', 'submit-job'] },
  'mount a host volume': { needs: ['host_volume:mount-readwrite', 'submit-job'] },
  'mount a host volume read-only': {
    needs: ['host_volume:mount-readonly', 'submit-job'],
    or: ['host_volume:mount-readwrite'],
  },
  'list dynamic host volumes': { needs: ['host-volume-read'] },
  'read a dynamic host volume': { needs: ['host-volume-read'] },
  'create a dynamic host volume': { needs: ['host-volume-create'] },
  'register a dynamic host volume': { needs: ['host-volume-register'] },
  'delete a dynamic host volume': { needs: ['host-volume-delete'] },
};

/** The capabilities for jobs and storage that every release knows. */
const COMMON: Capability[] = [
  'list-jobs',
  'read-job',
  'submit-job',
  'csi-list-volume',
  'csi-read-volume',
  'csi-write-volume',
  'csi-mount-volume',
  'csi-register-plugin',
  'plugin:list',
  'plugin:read',
  'host_volume:mount-readonly',
  'host_volume:mount-readwrite',
];

/** All that a token can hold and still lack one need: no other capability may stand in for it. */
export function allBut(missing: Capability, { needs, or = [] }: Right): Capability[] {
  const withheld = missing === needs[0] ? [missing, ...or] : [missing];
  return [...new Set([...needs, ...COMMON])].filter((capability) => !withheld.includes(capability));
}

/** `plugin read`, for `plugin { policy = "read" }`. */
export function inWords(capabilities: Capability[]): string {
  // Intl.ListFormat would take 25 ms to load its data, in every command that lists the checks.
  const words = capabilities.map((capability) => capability.replace(':', ' '));
  return [words.slice(0, -1).join(', '), ...words.slice(-1)].filter(Boolean).join(' and ');
}
