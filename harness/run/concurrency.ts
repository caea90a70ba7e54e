const CORES_FOR_A_TARGET = 2;
const BYTES_FOR_A_TARGET = 4 * 2 ** 30;

/** By the engine's size, not this machine's: it may run in a small virtual one. */
export function targetsAtOnce({ cores, memoryBytes }: { cores: number; memoryBytes: number }): number {
  return Math.max(1, Math.floor(Math.min(cores / CORES_FOR_A_TARGET, memoryBytes / BYTES_FOR_A_TARGET)));
}
