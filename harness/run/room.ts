import { availableParallelism, totalmem } from 'node:os';

const CORES_FOR_A_TARGET = 2;
const BYTES_FOR_A_TARGET = 4 * 2 ** 30;

/** How many targets this machine can run at once. */
export function roomForTargets(): number {
  return Math.max(
    1,
    Math.floor(Math.min(availableParallelism() / CORES_FOR_A_TARGET, totalmem() / BYTES_FOR_A_TARGET)),
  );
}
