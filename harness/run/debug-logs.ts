import { closeSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { LogWriter } from '../process/debug-log.ts';
import { redact } from '../report/secrets.ts';
import { DEBUG_LOG, folderOf } from '../report/target-folder.ts';

/** The debug.log of each target. What belongs to no target, such as the engine's start or a crash, goes into them all. */
export class DebugLogs implements Disposable {
  readonly #files = new Set<number>();
  readonly #common: string[] = [];
  readonly #show: (text: string) => void;

  /** `show` gets each entry too, for `--verbose`. */
  constructor(show: (text: string) => void = () => {}) {
    this.#show = show;
  }

  readonly writeToAll: LogWriter = (entry) => {
    this.#common.push(entry);
    for (const file of this.#files) this.#append(file, entry);
    this.#show(entry);
  };

  open(out: string, target: string): LogWriter {
    const folder = join(out, folderOf(target));
    let file: number | undefined;
    try {
      mkdirSync(folder, { recursive: true });
      file = openSync(join(folder, DEBUG_LOG), 'w');
      this.#files.add(file);
      for (const entry of this.#common) this.#append(file, entry);
    } catch {
      // The results go to the same folder, and their writing reports why it cannot be written.
    }
    return (entry) => {
      if (file !== undefined && this.#files.has(file)) this.#append(file, entry);
      this.#show(entry.replaceAll(/^(?=\S)/gm, `${target}: `));
    };
  }

  [Symbol.dispose](): void {
    for (const file of this.#files) closeSync(file);
    this.#files.clear();
  }

  /** At once, so that the log of a run that is killed is whole. */
  #append(file: number, entry: string): void {
    try {
      writeSync(file, `${redact(entry)}\n`);
    } catch {
      // A full disk must not keep a run from removing its clusters.
    }
  }
}
