import { setTimeout as sleep } from 'node:timers/promises';

export class WaitedInVain extends Error {
  override readonly name = 'WaitedInVain';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

interface Limit {
  seconds: number;
  signal?: AbortSignal;
}

/** `look` returns nothing once the wait is over, and otherwise what it saw. What it throws ends the wait. */
export async function waitFor(
  what: string,
  { seconds, signal, everyMs = 200 }: Limit & { everyMs?: number },
  look: () => Promise<string | undefined>,
): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    signal?.throwIfAborted();
    const seen = await look();
    if (seen === undefined) return;
    if (Date.now() > deadline) throw new WaitedInVain(`Waited ${seconds} s for ${what}. Last seen: ${seen}`);
    await sleep(everyMs);
  }
}

/** For a request that has no time limit of its own. */
export async function within<T>(what: string, { seconds, signal }: Limit, request: Promise<T>): Promise<T> {
  const answered = new AbortController();
  const late = sleep(seconds * 1000, undefined, { signal: AbortSignal.any([answered.signal, signal ?? []].flat()) });
  const failure = late.then(() => Promise.reject(new Error(`Waited ${seconds} s for ${what}, and got no answer.`)));
  return Promise.race([request, failure]).finally(() => answered.abort());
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
