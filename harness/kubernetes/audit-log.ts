import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { auditEntrySchema, type AuditEntry } from '../diagnosis/audit-entry.ts';

/** Reads a growing audit log, each line once. */
export class AuditLog {
  readonly #path: string;
  readonly #entries: AuditEntry[] = [];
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

  async #readOn(): Promise<void> {
    const fresh = await buffer(createReadStream(this.#path, { start: this.#offset }));
    const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
    this.#offset += whole.length;
    for (const line of whole.toString().split('\n')) {
      if (line !== '') this.#entries.push(auditEntrySchema.parse(JSON.parse(line)));
    }
  }
}
