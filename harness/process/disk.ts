import { statfs } from 'node:fs/promises';
import type { HealthProbe } from './health-monitor.ts';

/** Writes begin to fail a little before a file system has nothing left. */
const FULL_BELOW_BYTES = 4 * 2 ** 20;

/** A folder that cannot be seen from here, or whose file system tells no size, is not judged. */
export function diskProbe(path: string, advice: string): HealthProbe {
  return {
    of: `The disk of ${path}`,
    async look() {
      const disk = await statfs(path).catch(() => undefined);
      if (disk === undefined || disk.blocks === 0) return undefined;
      const free = (process.getuid?.() === 0 ? disk.bfree : disk.bavail) * disk.bsize;
      const isFull = free < FULL_BELOW_BYTES || (disk.files > 0 && disk.ffree === 0);
      return isFull ? `A disk is full: ${path} has no space left. ${advice}` : undefined;
    },
  };
}
