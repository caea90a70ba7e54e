const HOST_LIMITS =
  /no space left|too many open files|cannot allocate memory|(unused|free) loop device|losetup|loop-control/i;

/** Trouble that is the host's says nothing of the cluster: the check ends as "could not tell". */
export function rejectHostLimit(message: string): void {
  // A node that lacks losetup is the distribution's doing.
  if (HOST_LIMITS.test(message) && !message.includes('executable file not found'))
    throw new Error(`A limit of the host got in the way: ${message}`);
}
