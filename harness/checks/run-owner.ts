import { hostname } from 'node:os';

/** No run lasts this long. */
const ABANDONED_AFTER_MS = 3 * 3600_000;

/** Marks a run in a borrowed cluster: the host and the process that it belongs to. */
export function thisProcess(): string {
  return `${hostname()}/${process.pid}`;
}

/** Whether a run was killed before it could clean up. Of another host's, only its age can tell. */
export function isAbandoned(owner: string, since: Date): boolean {
  if (Date.now() - since.getTime() > ABANDONED_AFTER_MS) return true;
  const [host, pid] = owner.split('/');
  if (host !== hostname()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return String(error).includes('ESRCH');
  }
}
