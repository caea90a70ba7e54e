import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, lstatSync, openSync, readSync, renameSync, rmSync, statSync } from 'node:fs';
import { access, constants, mkdir, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { UsageError } from '../process/usage-error.ts';
import { hasCode, messageOf } from '../process/errors.ts';

const DRAFT = /^\.seatrial-[\da-f-]{36}$/;
/** A draft lives for seconds. One of this age was left by a run that was killed. */
const ABANDONED_MS = 10 * 60_000;
/** Outlasts the lock of a run that was killed. */
const LOCK_WAIT_MS = 30_000;

function cannotWrite(path: string, cause: unknown): string {
  // Node's message ends with the call and the path, which may be a draft's.
  return `Cannot write to ${path}: ${messageOf(cause).replace(/, \w+( '.*)?$/s, '')}.`;
}

/** Names `path` in whatever keeps `work` from writing there. */
export async function writingTo<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    throw new Error(cannotWrite(path, cause), { cause });
  }
}

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
}

/** Node's recursive mkdir reports a full disk as "no such file or directory". */
async function makeFolders(path: string): Promise<void> {
  if (isFolder(path)) return;
  await makeFolders(dirname(path));
  await mkdir(path).catch((error: unknown) => {
    // Another run may have made it meanwhile.
    if (!isFolder(path)) throw error;
  });
}

/** Makes the folder that `--out` names. A wrong path is the user's mistake, and a full disk is not. */
export async function makeOutputFolder(folder: string): Promise<void> {
  try {
    await makeFolders(folder);
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new (hasCode(error, 'ENOSPC', 'EDQUOT', 'EIO') ? Error : UsageError)(cannotWrite(folder, error));
  }
}

/** Files that are written aside, under names that nothing takes for results, and then renamed into place. */
export class Drafts implements AsyncDisposable {
  readonly #folder: string;
  readonly #paths: string[] = [];

  private constructor(folder: string) {
    this.#folder = folder;
  }

  static async in(folder: string): Promise<Drafts> {
    await makeFolders(folder);
    for (const name of (await readdir(folder)).filter((one) => DRAFT.test(one))) {
      const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
      if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await rm(join(folder, name), { force: true });
    }
    return new Drafts(folder);
  }

  /** Returns the draft's path. */
  async add(content: string | Buffer): Promise<string> {
    const path = join(this.#folder, `.seatrial-${randomUUID()}`);
    this.#paths.push(path);
    await writeFile(path, content);
    return path;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#paths.map((path) => rm(path, { force: true })));
  }
}

/** One run at a time changes what is in an output folder. `change` is synchronous, so no signal handler cuts in. */
export async function exclusively(folder: string, change: () => void): Promise<void> {
  // Loaded here so that the commands that only read results start sooner.
  const { lock } = await import('proper-lockfile');
  const deadline = Date.now() + LOCK_WAIT_MS;
  // The library's own retries would also wait out a full disk.
  const take = (): Promise<() => Promise<void>> =>
    lock(join(folder, '.seatrial'), { realpath: false, onCompromised: () => {} }).catch((error: unknown) => {
      if (!hasCode(error, 'ELOCKED')) throw error;
      if (Date.now() > deadline) throw new Error('another run keeps its lock, .seatrial.lock');
      return setTimeout(50).then(take);
    });
  const release = await take();
  try {
    change();
  } finally {
    await release();
  }
}

/** Frees a path without deleting anything. */
export function setAside(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  let number = 1;
  while (lstatSync(`${path}.kept-${number}`, { throwIfNoEntry: false })) number++;
  renameSync(path, `${path}.kept-${number}`);
}

function startOf(path: string): string {
  const [descriptor, bytes] = [openSync(path, 'r'), Buffer.alloc(2000)];
  try {
    return bytes.toString('utf8', 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** Deletes a file that begins as seatrial's own does. Anything else of that name is set aside. */
export function removeIfOurs(path: string, opening: RegExp): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() && opening.test(startOf(path))) rmSync(path);
  else setAside(path);
}

/** A full disk leaves the file as it was. A link stays a link. */
export async function writeWhole(path: string, content: string): Promise<void> {
  await makeOutputFolder(dirname(path));
  await writingTo(path, async () => {
    const real = existsSync(path) ? await realpath(path) : path;
    await using drafts = await Drafts.in(dirname(real));
    renameSync(await drafts.add(content), real);
  });
}
