import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { limitMs } from './timeouts.ts';
import { messageOf } from './errors.ts';
import { within } from './waiting.ts';

/** Something that verdicts rest on: a disk, the engine, the nodes, the API. */
export interface HealthProbe {
  /** As in "… does not answer". */
  of: string;
  /** Returns trouble that is certain, if there is any. Throws, or never returns, when it gets no answer. */
  look(): Promise<string | undefined>;
}

/** Looks at its probes from time to time, and aborts its signal, with the cause, at the first trouble. */
export class HealthMonitor implements Disposable {
  readonly #trouble = new AbortController();
  /** Also aborted with the signal that the monitor was given. */
  readonly signal: AbortSignal = this.#trouble.signal;
  readonly #disposal = new AbortController();
  readonly #healthProbes = new Set<HealthProbe>();
  readonly #timer: NodeJS.Timeout;
  #running: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;
  #lapse: { at: number; why: string } | undefined;

  constructor(outer?: AbortSignal, everyMs = 3000) {
    // Every command under way listens to it.
    setMaxListeners(0, this.signal);
    if (outer?.aborted) this.#trouble.abort(outer.reason);
    outer?.addEventListener('abort', () => this.#trouble.abort(outer.reason), { signal: this.#disposal.signal });
    this.#timer = setInterval(() => void this.trouble(), everyMs);
  }

  /** Probes are looked at in the order in which they came, so give causes before their effects. */
  watch(...healthProbes: HealthProbe[]): void {
    for (const probe of healthProbes) this.#healthProbes.add(probe);
  }

  /** Undefined once every probe has been seen to be well, in a round that began after this call. */
  async trouble(): Promise<string | undefined> {
    await (this.#queued ??= this.#running.then(() => {
      this.#queued = undefined;
      return (this.#running = this.#lookUntilSure());
    }));
    return this.signal.aborted ? messageOf(this.signal.reason) : undefined;
  }

  /** Why a probe was silent for long, if one was in the last `ms` milliseconds and has answered since. */
  lapseWithin(ms: number): string | undefined {
    return this.#lapse && performance.now() - this.#lapse.at <= ms ? this.#lapse.why : undefined;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#disposal.abort();
  }

  async #lookUntilSure(): Promise<void> {
    const start = performance.now();
    for (let misses = 1; !this.signal.aborted && !this.#disposal.signal.aborted; misses++) {
      const silence = await this.#lookRound();
      if (silence === undefined) return;
      // A silence of the limit's length is a lapse, and one of twice that length is trouble.
      const silentMs = performance.now() - start;
      if (silentMs >= limitMs('health')) this.#lapse = { at: performance.now(), why: silence };
      // One miss may be our own doing, however long: this process may have been suspended.
      if (misses > 1 && silentMs >= 2 * limitMs('health')) this.#trouble.abort(new Error(silence));
      await sleep(250, undefined, { signal: this.signal }).catch(() => {});
    }
  }

  /** Says which probe gave no answer, if one did not. */
  async #lookRound(): Promise<string | undefined> {
    for (const probe of this.#healthProbes) {
      try {
        const trouble = await within('a health probe', { limit: 'health', signal: this.signal }, probe.look());
        if (trouble === undefined) continue;
        // A cluster that is being removed is expected to stop.
        if (!this.#disposal.signal.aborted) this.#trouble.abort(new Error(trouble));
        return undefined;
      } catch (error) {
        return `${probe.of} does not answer: ${messageOf(error)}`;
      }
    }
    return undefined;
  }
}
