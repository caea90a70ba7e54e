import { setTimeout as sleep } from 'node:timers/promises';
import { debug, since } from './debug-log.ts';
import { limitMs, limitText, type TimeoutName } from './timeouts.ts';

export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';
}

interface Limit {
  limit: TimeoutName;
  signal?: AbortSignal;
}

/** `look` returns nothing once the wait is over, and otherwise what it saw. What it throws ends the wait. */
export async function waitFor(
  what: string,
  { limit, signal, everyMs = 200 }: Limit & { everyMs?: number },
  look: () => Promise<string | undefined>,
): Promise<void> {
  const start = performance.now();
  let logged: string | undefined;
  for (;;) {
    signal?.throwIfAborted();
    const seen = await look();
    if (seen === undefined) return debug('wait', `${what}: done (${since(start)})`);
    if (seen !== logged) debug('wait', `${what}: ${(logged = seen)}`);
    if (performance.now() - start > limitMs(limit)) {
      throw new TimeoutError(`Waited ${limitText(limit)} for ${what}. Last seen: ${seen}`);
    }
    await sleep(everyMs);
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
