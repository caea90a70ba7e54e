const HOST_LIMITS = /no space left|too many open files|cannot allocate memory|low on resource|DiskPressure|OOMKilled/i;
/** Loop devices are the host kernel's. A node's losetup that is missing, or that fails in another way, is the node's own. */
const NO_LOOP_DEVICE = /(unused|free) loop device|loop-control|attach a loop device to|failed to set ?up loop device/i;

export function isHostLimit(message: string): boolean {
  return HOST_LIMITS.test(message) || NO_LOOP_DEVICE.test(message);
}

/** Trouble that is the host's says nothing of the cluster: the check ends as "could not tell". */
export function rejectHostLimit(message: string): void {
  if (isHostLimit(message)) throw new Error(`A limit of the host got in the way: ${message}`);
}
