import { randomBytes } from 'node:crypto';
import { debugError } from '../process/debug-log.ts';
import { limitMs, type TimeoutName } from '../process/timeouts.ts';
import { isDone, lastSeen, waitFor, type Pending } from '../process/waiting.ts';
import type { Finding } from './finding.ts';
import { failOn } from './verdict.ts';

/** A name that no other run or check uses. `withoutGeneratedNames` recognises it. */
export function uniqueName(prefix = 'seatrial'): string {
  return `${prefix}-st${randomBytes(4).toString('hex')}`;
}

/** Whether `uniqueName` made it, or the name that it begins with. */
export function isUniqueName(name: string): boolean {
  return /-st[0-9a-f]{8}(-|$)/.test(name);
}

/** Replaces what differs from run to run, so that the text can serve as a finding's key. */
export function withoutGeneratedNames(text: string): string {
  return text
    .replaceAll(/st[0-9a-f]{8}(-[a-z0-9]+)*/g, '*')
    .replaceAll(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32,}/g, '*');
}

/** A possible cause of a wait that does not end. */
export interface Diagnosis {
  finding: Finding;
  /** More waiting would change nothing, so the wait ends now. */
  certain: boolean;
  /** Nothing but lateness speaks for it. It never fails a check: at the limit, the `error` mentions it. */
  unproven?: boolean;
}

export interface WaitOptions {
  /** Asked about once a second, and at the limit. With no diagnosis at the limit, the outcome is `error`. */
  diagnose?: (waitedMs: number) => Diagnosis[] | Promise<Diagnosis[]>;
  /** Default: `wait`. */
  limit?: TimeoutName;
  /** The pause between two looks. Default: 100. */
  intervalMs?: number;
}

function withoutACause(diagnoses: Diagnosis[]): string {
  const late = diagnoses.find(({ unproven }) => unproven)?.finding.summary;
  return late === undefined ? 'The evidence names no cause.' : `${late} It may only be slow, so this is no verdict.`;
}

/** The life of one check, or of one observation that checks share: its names, waits, evidence and clean-up. */
export class Scope {
  /** Begins the name of everything that the scope makes. */
  name = uniqueName();
  /** The CSI drivers that its volumes used. */
  drivers = new Set<string>();
  readonly #isBlocked: () => Promise<boolean>;
  readonly #cleanUps: (() => Promise<unknown>)[] = [];
  #evidence = new Map<string, unknown>();
  #caches = new Set<() => Promise<unknown>>();
  #errors: string[] = [];
  #names = 0;
  #state: 'open' | 'closing' | 'closed' = 'open';
  #lastClose = Promise.resolve<string[]>([]);

  constructor(isBlocked: () => Promise<boolean> = () => Promise.resolve(false)) {
    this.#isBlocked = isBlocked;
  }

  /** Runs `work` in a scope whose clean-up comes as soon as the work ends. Evidence and caches are this scope's. */
  async scoped<T>(work: (inner: Scope) => Promise<T>): Promise<T> {
    const inner = new Scope(this.#isBlocked);
    inner.name = this.nextName();
    inner.drivers = this.drivers;
    inner.#evidence = this.#evidence;
    inner.#caches = this.#caches;
    inner.#errors = this.#errors;
    this.defer(() => inner.close());
    try {
      return await work(inner);
    } finally {
      await inner.close();
    }
  }

  nextName(prefix?: string): string {
    return prefix ? uniqueName(prefix) : `${this.name}-${++this.#names}`;
  }

  /** Runs when the scope closes, last in first out. */
  defer(cleanUp: () => unknown): void {
    this.#cleanUps.push(async () => cleanUp());
  }

  /** `content` is kept whatever the outcome. A function is called only if the check does not pass. */
  attach(file: string, content: string | object | (() => unknown)): void {
    this.#evidence.set(file, content);
  }

  /** Names a cache that its waits look at. Before one of them fails or gives up, the cache is read anew. */
  confirmBy(reread: () => Promise<unknown>): void {
    this.#caches.add(reread);
  }

  waitFor<T>(what: string, look: () => T | Promise<T>, options: WaitOptions = {}): Promise<Exclude<T, Pending>> {
    const { diagnose, limit = 'wait', intervalMs = 100 } = options;
    const isCleanUp = this.#state === 'closing';
    let diagnosedAt = 0;
    const lookAndDiagnose = async (waitedMs: number, isConfirmed = false): Promise<T> => {
      const seen = await look();
      const isOver = waitedMs >= limitMs(limit);
      if (isDone(seen) || !(isOver || isConfirmed || waitedMs - diagnosedAt >= 1000)) return seen;
      diagnosedAt = waitedMs;
      const diagnoses = (await diagnose?.(waitedMs)) ?? [];
      const causes = diagnoses.filter(({ certain, unproven }) => !unproven && (isOver || certain));
      if ((isOver || causes.length > 0) && !isConfirmed && this.#caches.size > 0) {
        await Promise.all([...this.#caches].map((reread) => reread()));
        return lookAndDiagnose(waitedMs, true);
      }
      const waited = `${Math.round(waitedMs / 1000)} s for ${what}; last seen: ${lastSeen(seen)}`;
      failOn(causes.map(({ finding }) => ({ ...finding, facts: { ...finding.facts, waited } })));
      if (isOver) throw new Error(`Waited ${waited}. ${withoutACause(diagnoses)} The limit is timeouts.${limit}.`);
      const isBlocked = async (): Promise<boolean> => waitedMs >= limitMs('blocked') && this.#isBlocked();
      if (isCleanUp ? this.#state === 'closed' : this.#state !== 'open' || (await isBlocked())) {
        throw new Error(`Waited ${waited}. ${withoutACause(diagnoses)}`);
      }
      return seen;
    };
    return waitFor(what, lookAndDiagnose, { limit, intervalMs });
  }

  /** The files, as text. What is not text is written as JSON. */
  async evidence(hasPassed: boolean): Promise<Map<string, string>> {
    const wanted = [...this.#evidence].filter(([, content]) => !hasPassed || typeof content !== 'function');
    const files = wanted.map(async ([file, given]): Promise<[string, string]> => {
      try {
        const content: unknown = await (typeof given === 'function' ? given() : given);
        return [file, typeof content === 'string' ? content : `${JSON.stringify(content ?? null, null, 2)}\n`];
      } catch (error) {
        return [file, `Could not be collected: ${String(error)}\n`];
      }
    });
    return new Map(await Promise.all(files));
  }

  /** Ends its waits and removes what it made. Returns what could not be removed. */
  close(): Promise<string[]> {
    this.#state = 'closing';
    // In turn: an inner scope is closed by its work and by the outer scope, whichever ends first.
    return (this.#lastClose = this.#lastClose.then(() => this.#cleanUp()));
  }

  async #cleanUp(): Promise<string[]> {
    this.#state = 'closing';
    for (let cleanUp = this.#cleanUps.pop(); cleanUp; cleanUp = this.#cleanUps.pop()) {
      await cleanUp().catch((error: unknown) => {
        debugError('clean-up', error);
        this.#errors.push(String(error));
      });
    }
    this.#state = 'closed';
    return this.#errors;
  }
}
