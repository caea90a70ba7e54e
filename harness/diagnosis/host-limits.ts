const HOST_LIMITS =
  /no space left|too many open files|cannot allocate memory|low on resource|DiskPressure|OOMKilled|(unused|free) loop device|losetup|loop-control/i;

export function isHostLimit(message: string): boolean {
  // A node that lacks losetup is the distribution's doing.
  return HOST_LIMITS.test(message) && !message.includes('executable file not found');
}

/** Trouble that is the host's says nothing of the cluster: the check ends as "could not tell". */
export function rejectHostLimit(message: string): void {
  if (isHostLimit(message)) throw new Error(`A limit of the host got in the way: ${message}`);
}
