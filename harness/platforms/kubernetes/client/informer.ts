import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { debug } from '../../../process/debug-log.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { pathOf, type Selector } from '../objects.ts';
import { messageOf, requireServed } from './errors.ts';
import type { Transport } from './transport.ts';

type Kind = Omit<Selector, 'fields'> & { plural: string };

/** How long a watch may say nothing before a list is compared with it. Each list that agrees doubles the time. */
const QUIET_MS = { first: 5000, most: 30_000, onceItMissedAChange: 1000 };
const RECONNECT_MS = 250;

type Watched = { metadata?: { namespace?: string; name?: string; resourceVersion?: string } };

const keyOf = ({ metadata }: Watched): string => `${metadata?.namespace}/${metadata?.name}`;

/**
 * Objects of one kind, kept current by a watch, so that waits cost the API server little. A proxy may cut a watch, or
 * keep it open and pass nothing on. The library's informer notices only the first, and cannot be made to list again.
 */
export class Informer<T extends Watched> implements Disposable {
  static async start<T extends Watched>(transport: Transport, of: Kind): Promise<Informer<T>> {
    const informer = new Informer<T>(transport, of);
    await informer.reread();
    return informer;
  }

  readonly #transport: Transport;
  readonly #of: Kind;
  readonly #listeners = new Set<(object: T) => void>();
  #objects = new Map<string, T>();
  #watch = new AbortController();
  #disposed = false;
  #reading: Promise<unknown> = Promise.resolve();
  #queued: Promise<void> | undefined;
  #heardAt = 0;
  #quietMs = QUIET_MS.first;
  /** Unknown before the first list. */
  #watchDelivered: boolean | undefined;
  #missedAChange = false;
  #broken: { since: number; last: number; why: string } | undefined;

  private constructor(transport: Transport, of: Kind) {
    this.#transport = transport;
    this.#of = of;
  }

  /** It may lag. What a verdict rests on must come after `reread`. */
  list(): readonly T[] {
    const now = performance.now();
    if (now - this.#heardAt > (this.#missedAChange || this.#broken ? QUIET_MS.onceItMissedAChange : this.#quietMs)) {
      this.#heardAt = Infinity;
      this.#quietMs = Math.min(2 * this.#quietMs, QUIET_MS.most);
      // A failure is kept in #broken.
      this.reread().catch(() => {});
    }
    const broken = this.#broken;
    // An outage that nobody has looked at for a while may have ended.
    if (broken && broken.last - broken.since >= limitMs('health') && now - broken.last < QUIET_MS.onceItMissedAChange) {
      throw new Error(`Could not list ${this.#of.plural}: ${broken.why}`);
    }
    return [...this.#objects.values()];
  }

  get(name: string | undefined): T | undefined {
    return this.list().find(({ metadata }) => name !== undefined && metadata?.name === name);
  }

  /** For a state that may not last until the next look. Returns the way to stop. */
  onUpdate(listener: (object: T) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Lists the objects directly, in a request that begins after this call, and watches on from there. */
  reread(): Promise<void> {
    this.#queued ??= this.#reading.then(() => {
      this.#queued = undefined;
      const reading = this.#read();
      this.#reading = reading.catch((error: unknown) => {
        const last = performance.now();
        this.#broken = { since: this.#broken?.since ?? last, last, why: messageOf(error) };
      });
      return reading;
    });
    return this.#queued;
  }

  [Symbol.dispose](): void {
    this.#disposed = true;
    this.#watch.abort();
  }

  #path(query: Record<string, string> = {}): string {
    const { apiVersion, namespace, plural, labels } = this.#of;
    const within = namespace === undefined ? [] : ['namespaces', namespace];
    return pathOf(apiVersion, [...within, plural], { ...query, labelSelector: labels });
  }

  async #read(): Promise<void> {
    // First, or the list could be older than an event that has been applied.
    this.#watch.abort();
    const request = { method: 'GET', path: this.#path() } as const;
    const response = await this.#transport.send(request).finally(() => (this.#heardAt = performance.now()));
    const { metadata, items }: Watched & { items: T[] } = JSON.parse(requireServed(request, response).text);
    const before = this.#objects;
    const changed = items.filter(
      (item) => before.get(keyOf(item))?.metadata?.resourceVersion !== item.metadata?.resourceVersion,
    );
    if (this.#watchDelivered === false && (changed.length > 0 || items.length !== before.size)) {
      if (!this.#missedAChange) debug('watch', `${this.#of.plural}: a list shows changes that the watch did not`);
      this.#missedAChange = true;
    }
    const { apiVersion, kind } = this.#of;
    this.#objects = new Map(items.map((item) => [keyOf(item), { apiVersion, kind, ...item }]));
    this.#broken = undefined;
    this.#watchDelivered = false;
    for (const item of changed) for (const listener of this.#listeners) listener(item);
    if (this.#disposed) return;
    this.#watch = new AbortController();
    void this.#follow(metadata?.resourceVersion ?? '', this.#watch.signal);
  }

  /** Resumes a watch that ends or is cut. Lists again if it cannot be resumed. */
  async #follow(from: string, signal: AbortSignal): Promise<void> {
    let resourceVersion = from;
    for (let failures = 0; !signal.aborted && failures < 3;) {
      const path = this.#path({ watch: 'true', allowWatchBookmarks: 'true', resourceVersion });
      const input = this.#transport.stream(path, signal).once('response', ({ ok }: { ok: boolean }) => {
        if (ok) failures = 0;
      });
      const lines = createInterface({ input });
      try {
        for await (const line of lines) {
          const { type, object }: { type: string; object: T } = JSON.parse(line);
          if (signal.aborted) return;
          if (type === 'ERROR') {
            failures = Infinity;
            throw new Error(line);
          }
          resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
          if (type !== 'BOOKMARK') this.#apply(type, object);
        }
        debug('watch', `${this.#of.plural}: ended at ${resourceVersion}`);
      } catch (error) {
        if (signal.aborted) return;
        failures++;
        debug('watch', `${this.#of.plural}: ${messageOf(error)}`);
      } finally {
        lines.close();
        input.destroy();
      }
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
    if (!signal.aborted) await this.reread().catch(() => {});
  }

  #apply(type: string, object: T): void {
    this.#heardAt = performance.now();
    this.#quietMs = QUIET_MS.first;
    this.#watchDelivered = true;
    this.#missedAChange = false;
    if (type === 'DELETED') return void this.#objects.delete(keyOf(object));
    this.#objects.set(keyOf(object), object);
    for (const listener of this.#listeners) listener(object);
  }
}
