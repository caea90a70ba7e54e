import { createHash } from 'node:crypto';
import { existsSync, utimesSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve, sep } from 'node:path';
import { lock } from 'proper-lockfile';
import { diskProbe } from '../process/disk.ts';
import { hasCode, messageOf } from '../process/errors.ts';
import { ownedFolder } from '../process/owned-folder.ts';
import { notYet, waitFor, type NotYet } from '../process/waiting.ts';

export function cachePath(...parts: string[]): string {
  return resolve(process.env['SEATRIAL_CACHE'] || join(homedir(), '.cache', 'seatrial'), ...parts);
}

/** A short name for everything that a build depends on. */
export function contentKey(...inputs: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 16);
}

export async function entriesOf(directory: string): Promise<string[]> {
  return existsSync(directory) ? readdir(directory) : [];
}

type Unlock = () => Promise<void>;

/** The way to release the lock `name`, unless another holds it. A killed process holds its locks for 20 s more. */
async function tryLock(name: string): Promise<Unlock | undefined> {
  try {
    // A lock that is lost on a starved machine costs a second build and no more: results appear by rename.
    const release = await lock(cachePath('locks', name), { realpath: false, stale: 20_000, onCompromised: () => {} });
    return () => release().catch(() => {});
  } catch (error) {
    if (hasCode(error, 'ELOCKED')) return undefined;
    throw error;
  }
}

/** Runs `work` while no other user of this cache holds the lock `name`. */
export async function locked<T>(name: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  let release: Unlock | undefined;
  try {
    await mkdir(cachePath('locks'), { recursive: true });
    const look = async (): Promise<Unlock | NotYet> => (await tryLock(name)) ?? notYet('another run holds it');
    release = await waitFor(`the lock ${cachePath('locks', name)}`, look, { limit: 'build', signal });
    return await work();
  } catch (error) {
    throw explainUnwritable(error) ?? explainFullDisk(error);
  } finally {
    await release?.();
  }
}

/** Removes the locks that have lapsed. */
export async function sweepLocks(): Promise<void> {
  for (const entry of await entriesOf(cachePath('locks'))) await (await tryLock(basename(entry, '.lock')))?.();
}

/** Gives `work` an empty folder on the cache's file system, under the lock `name`. */
export function withScratch<T>(
  name: string,
  signal: AbortSignal | undefined,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  return locked(name, signal, async () => {
    for (const folder of ['partial', 'built']) await mkdir(cachePath(folder), { recursive: true });
    await using scratch = await ownedFolder(cachePath('partial'));
    return await work(scratch.path).catch(async (cause: unknown) => {
      // Asked before the scratch folder goes, since apt and compilers may give any reason but this one.
      const full = await diskProbe(cachePath(), cacheAdvice()).look();
      throw full === undefined ? cause : new Error(full, { cause });
    });
  });
}

export function cacheAdvice(): string {
  return `The cache is ${cachePath()}. \`seatrial clean --all\` empties it, and SEATRIAL_CACHE moves it.`;
}

/** Node's own message names neither the disk nor a way out. */
function explainFullDisk(error: unknown): unknown {
  const message = messageOf(error);
  const advice = cacheAdvice();
  if (!/no space left|quota exceeded/i.test(message) || message.includes(advice)) return error;
  return new Error(`A disk is full: ${message}\n${advice}`, { cause: error });
}

/** Only for a path in the cache or on the way to it: a build may also be refused one of the user's files. */
function explainUnwritable(error: unknown): Error | undefined {
  if (!(error instanceof Error && 'path' in error && typeof error.path === 'string')) return undefined;
  const [path, cache] = [join(error.path, sep), join(cachePath(), sep)];
  if (!path.startsWith(cache) && !cache.startsWith(path)) return undefined;
  const cannotBeMade = hasCode(error, 'ENOTDIR', 'ENOENT', 'EEXIST') && !existsSync(cachePath('locks'));
  if (!cannotBeMade && !hasCode(error, 'EACCES', 'EPERM', 'EROFS')) return undefined;
  const why = error.message.split(',', 1).join();
  return new Error(
    `The cache ${cachePath()} cannot be written (${why}). Set SEATRIAL_CACHE to a folder that you may write to.`,
    { cause: error },
  );
}

/** The path of a cached file or folder, if it is there. Its time of modification then tells when it was last used. */
export function markUsed(name: string): string | undefined {
  const path = cachePath('built', name);
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // It is missing, or the cache is another user's.
  }
  return existsSync(path) ? path : undefined;
}

/** The path of a cached file or folder. If it is missing, `build` makes it at `path`; it appears whole or not at all. */
export async function cached(
  name: string,
  signal: AbortSignal | undefined,
  build: (path: string, scratch: string) => Promise<unknown>,
): Promise<string> {
  const final = cachePath('built', name);
  if (markUsed(name)) return final;
  await withScratch(name, signal, async (scratch) => {
    if (existsSync(final)) return;
    await build(join(scratch, 'result'), scratch);
    // If the lock was lost, another run may have finished first.
    if (!existsSync(final)) await rename(join(scratch, 'result'), final);
  });
  return markUsed(name) ?? final;
}
