import { setTimeout as sleep } from 'node:timers/promises';
import { debug, since } from './debug-log.ts';
import { messageOf } from './errors.ts';
import { limitMs, limitText, type TimeoutName } from './timeouts.ts';

export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';
}

interface Limit {
  limit: TimeoutName;
  signal?: AbortSignal;
}

export class NotYet {
  readonly seen: string;

  constructor(seen: string) {
    this.seen = seen;
  }
}

/** For a `look` that is not done: what it saw in place of what it is waiting for. The error at the limit quotes it. */
export function notYet(seen: string): NotYet {
  return new NotYet(seen);
}

/** For a `look` whose failure is only what it saw: `request.catch(notYetAfter)`. */
export function notYetAfter(error: unknown): NotYet {
  return notYet(messageOf(error));
}

/** For a `look` that is done when it sees no problem. */
export function notYetIf(problem: string | undefined): NotYet | true {
  return problem === undefined || notYet(problem);
}

/** What a `look` returns while the wait is to go on. */
export type Pending = NotYet | undefined | null | false;

export function isDone<T>(seen: T): seen is Exclude<T, Pending> {
  return !(seen instanceof NotYet) && seen !== undefined && seen !== null && seen !== false;
}

export const lastSeen = (seen: unknown): string => (seen instanceof NotYet ? seen.seen : 'nothing');

/** Calls `look` until it returns a result. What it throws ends the wait. Its last call comes after the limit. */
export async function waitFor<T>(
  what: string,
  look: (waitedMs: number) => T | Promise<T>,
  { limit, signal, intervalMs = 200 }: Limit & { intervalMs?: number },
): Promise<Exclude<T, Pending>> {
  const start = performance.now();
  let logged: string | undefined;
  for (;;) {
    signal?.throwIfAborted();
    const waitedMs = performance.now() - start;
    const seen: T = await look(waitedMs);
    if (isDone(seen)) {
      debug('wait', `${what}: done (${since(start)})`);
      return seen;
    }
    if (lastSeen(seen) !== logged) debug('wait', `${what}: ${(logged = lastSeen(seen))}`);
    if (waitedMs >= limitMs(limit))
      throw new TimeoutError(`Waited ${limitText(limit)} for ${what}. Last seen: ${logged}`);
    await sleep(intervalMs);
  }
}

/** Gives up on `work` at `signal`, with its reason. The work goes on unseen. */
export function unlessAborted<T>(signal: AbortSignal | undefined, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal?.reason);
    if (signal?.aborted) giveUp();
    signal?.addEventListener('abort', giveUp);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp));
  });
}

/** For a request that has no time limit of its own. */
export function within<T>(what: string, { limit, signal }: Limit, request: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new Error(`Waited ${limitText(limit)} for ${what}, and got no answer.`)),
      limitMs(limit),
    );
  });
  return unlessAborted(signal, Promise.race([request, late])).finally(() => clearTimeout(timer));
}

/** For a costly look within a quick poll: calls in between, and in the first `seconds`, give undefined. */
export function atMostEvery<T>(seconds: number, look: () => Promise<T>): () => Promise<T | undefined> {
  let last = Date.now();
  return async () => {
    if (Date.now() - last < seconds * 1000) return undefined;
    last = Date.now();
    return look();
  };
}
