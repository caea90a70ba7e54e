import { spawn, type ChildProcess } from 'node:child_process';
import { Socket } from 'node:net';
import { isatty } from 'node:tty';
import { hasCode } from './errors.ts';

const GRACE_MS = 2000;

/** Reads lists of process groups, and kills those of the last list when its input ends, as it does when we die. */
const GUARD = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups';

const groups = new Set<number>();
let guard: ChildProcess | undefined;

function tellGuard(): void {
  if (guard === undefined) {
    guard = spawn('/bin/sh', ['-c', GUARD], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    guard.on('error', () => {}).unref();
    if (guard.stdin instanceof Socket) guard.stdin.on('error', () => {}).unref();
  }
  guard.stdin?.write(`${[...groups].map((leader) => -leader).join(' ')}\n`);
}

/** A negative id names a process group. One that has ended meanwhile is fine. */
export function sendSignal(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(id, signal);
  } catch (error) {
    // macOS answers EPERM for a group of zombies.
    if (!hasCode(error, 'ESRCH', 'EPERM')) throw error;
  }
}

export interface Group extends Disposable {
  /** Ends the program and all that it started. */
  readonly end: () => void;
}

/**
 * Takes charge of a program that was started `detached`, in a process group of its own. So a terminal's Ctrl-C reaches
 * only us, and breaks no clean-up. The group ends at `signal`, and with this process. Dispose once the program has ended.
 * One that was not detached has no group, and only it is ended.
 */
export function groupOf(
  program: Pick<ChildProcess, 'pid' | 'stdout' | 'stderr' | 'signalCode'>,
  signal: AbortSignal | undefined,
  detached = true,
): Group {
  const { pid } = program;
  if (pid === undefined) return { end() {}, [Symbol.dispose]() {} };
  const whom = detached ? -pid : pid;
  let ending: NodeJS.Timeout | undefined;
  const end = (): void => {
    sendSignal(whom, 'SIGTERM');
    ending ??= setTimeout(() => {
      sendSignal(whom, 'SIGKILL');
      // A process that has left the group may still hold the pipes.
      for (const stream of [program.stdout, program.stderr]) stream?.destroy();
    }, GRACE_MS);
  };
  if (detached) groups.add(pid);
  tellGuard();
  signal?.addEventListener('abort', end);
  return {
    end,
    [Symbol.dispose]() {
      signal?.removeEventListener('abort', end);
      clearTimeout(ending);
      // What a program leaves when it ends by itself is meant to stay, such as a machine that a hook has started.
      if (detached && (ending !== undefined || program.signalCode !== null)) sendSignal(-pid, 'SIGKILL');
      groups.delete(pid);
      tellGuard();
    },
  };
}

/** A detached program loses the terminal, at which `sudo` and `ssh` ask their questions. */
export function hasTerminal(): boolean {
  return [0, 1, 2].some(isatty);
}
