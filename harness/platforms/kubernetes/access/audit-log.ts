import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { auditEntryIn, type AuditEntry } from './audit-entry.ts';
import { debug } from '../../../process/debug-log.ts';

/** Reads a growing audit log, each line once. */
export class AuditLog {
  readonly #path: string;
  readonly #entries: AuditEntry[] = [];
  readonly #sinceRefusal: AuditEntry[] = [];
  readonly #refused = new Set<string>();
  #offset = 0;
  #reading: Promise<void> | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Every request so far, oldest first. A request is logged only after its answer, so wait for the one you expect. */
  async entries(): Promise<readonly AuditEntry[]> {
    await (this.#reading ??= this.#readOn().finally(() => (this.#reading = undefined)));
    return this.#entries;
  }

  /** The few entries that bear on refusals: those that were refused, and later ones of the same kind. */
  async sinceRefusal(): Promise<readonly AuditEntry[]> {
    await this.entries();
    return this.#sinceRefusal;
  }

  async #readOn(): Promise<void> {
    const fresh = await buffer(createReadStream(this.#path, { start: this.#offset }));
    const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
    this.#offset += whole.length;
    for (const line of whole.toString().split('\n')) {
      if (line === '') continue;
      const entry = auditEntryIn(line);
      if (!entry) {
        debug('run', `A line of the audit log is no event, and is left out (${line.length} characters).`);
        continue;
      }
      const kind = `${entry.user.username} ${entry.verb} ${entry.objectRef?.resource}`;
      if (entry.responseStatus?.code === 403) this.#refused.add(kind);
      if (this.#refused.has(kind)) this.#sinceRefusal.push(entry);
      this.#entries.push(entry);
    }
  }
}
