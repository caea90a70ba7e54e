import { isUtf8 } from 'node:buffer';
import { accessSync, constants, readdirSync, readFileSync, statSync, type Stats } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { didYouMean } from './spelling.ts';
import { UsageError } from '../process/usage-error.ts';

export const EMPTY = 'This is empty. Give it a value, or remove it.';

export type KeyPath = readonly PropertyKey[];

/** `targets[0].args.kubelet` */
export function keyName(keys: KeyPath): string {
  return keys
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key).slice(0, 100)}`))
    .join('')
    .replace(/^\./, '');
}

export function absolute(directory: string, written: string): string {
  const expanded = written.replace(/^~(?=\/|$)/, () => homedir());
  return resolve(directory, expanded);
}

export function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function permits(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

function neighbours(path: string): string[] {
  const folder = dirname(path);
  return statsOf(folder)?.isDirectory() && permits(folder, constants.R_OK) ? readdirSync(folder) : [];
}

/** Where a value was written: a key of a file, or a flag. It resolves the value's paths, and is named in its mistakes. */
export class Origin {
  readonly directory: string;
  readonly #describe: (keys: KeyPath) => string;

  constructor(directory: string, describe: (keys: KeyPath) => string) {
    this.directory = directory;
    this.#describe = describe;
  }

  static of(name: string): Origin {
    return new Origin(process.cwd(), () => name);
  }

  describe(keys: KeyPath = []): string {
    return this.#describe(keys);
  }

  at(...keys: KeyPath): Origin {
    return new Origin(this.directory, (more) => this.#describe([...keys, ...more]));
  }

  mistake(text: string): UsageError {
    return new UsageError(`${this.describe()}: ${text}`.trim());
  }

  /** The absolute path of something that is there. */
  path(written: string, wanted: 'file' | 'folder' | 'program' | 'file or folder'): string {
    if (written === '') throw this.mistake(EMPTY);
    if (/^[a-z]+:\/\//.test(written)) throw this.mistake(`This takes a ${wanted} on this machine. Download it first.`);
    const path = absolute(this.directory, written);
    const stats = statsOf(path);
    if (stats === undefined) {
      const hint = didYouMean(basename(path), neighbours(path), `Paths are relative to ${this.directory}.`);
      throw this.mistake(`There is no ${wanted} ${path}. ${hint}`);
    }
    const fits = stats.isDirectory() ? wanted.endsWith('folder') : stats.isFile() && wanted !== 'folder';
    if (!fits) throw this.mistake(`${path} is not a ${wanted}.`);
    if (!permits(path, constants.R_OK)) throw this.mistake(`You have no permission to read ${path}.`);
    if (wanted === 'program' && !permits(path, constants.X_OK)) {
      throw this.mistake(`${path} is not executable. Run chmod +x on it.`);
    }
    return path;
  }

  /** A file's text, without a byte-order mark. */
  text(written: string, maxKiB: number): string {
    const path = this.path(written, 'file');
    if (statSync(path).size > maxKiB * 1024) throw this.mistake(`${path} is larger than the limit of ${maxKiB} KiB.`);
    const bytes = readFileSync(path);
    if (!isUtf8(bytes) || bytes.includes(0)) throw this.mistake(`${path} is not UTF-8 text. Save it as UTF-8.`);
    return new TextDecoder().decode(bytes);
  }
}
