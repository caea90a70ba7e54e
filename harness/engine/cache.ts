import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { identify, thisMachine, type ProcessIdentity } from './processes.ts';
import { messageOf, waitFor } from './waiting.ts';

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

/** Runs `work` while no other user of this cache holds the lock `name`. */
export async function locked<T>(name: string, signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  await mkdir(cachePath('locks'), { recursive: true });
  let release: (() => Promise<void>) | undefined;
  await waitFor(`the lock ${cachePath('locks', name)}`, { seconds: 3600, signal }, async () => {
    try {
      // A lock that is lost on a starved machine costs a second build and no more: results appear by rename.
      release = await lock(cachePath('locks', name), { realpath: false, stale: 20_000, onCompromised: () => {} });
      return undefined;
    } catch (error) {
      if (error instanceof Error && 'code' in error && error.code === 'ELOCKED') return 'another run holds it';
      throw error;
    }
  });
  try {
    return await work();
  } finally {
    await release?.().catch(() => {});
  }
}

/** A scratch folder's name starts with this, so that others can tell whether its process is still there. */
function ownerMark({ pid, started }: ProcessIdentity): string {
  return `${contentKey(thisMachine())}-${pid}-${contentKey(started)}-`;
}

/** Removes the scratch folders of this machine's processes that were killed. */
export async function sweepScratch(): Promise<void> {
  for (const name of await entriesOf(cachePath('partial'))) {
    const [, machine, pid] = /^([0-9a-f]{16})-([1-9]\d*)-/.exec(name) ?? [];
    if (machine !== contentKey(thisMachine()) || name.startsWith(ownerMark(identify(Number(pid))))) continue;
    // A compiler may have outlived the process and still write here. The next sweep gets that.
    await rm(cachePath('partial', name), { recursive: true, force: true }).catch(() => {});
  }
}

/** Gives `work` an empty folder on the cache's file system, under the lock `name`. */
export async function withScratch<T>(
  name: string,
  signal: AbortSignal | undefined,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  try {
    return await locked(name, signal, async () => {
      await sweepScratch();
      for (const folder of ['partial', 'built']) await mkdir(cachePath(folder), { recursive: true });
      const scratch = await mkdtemp(cachePath('partial', ownerMark(identify(process.pid))));
      try {
        return await work(scratch);
      } finally {
        await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
      }
    });
  } catch (error) {
    throw explainFullDisk(error);
  }
}

/** Node's own message names neither the disk nor a way out. */
function explainFullDisk(error: unknown): unknown {
  const message = messageOf(error);
  const advice = `The cache is ${cachePath()}. \`seatrial clean --all\` empties it, and SEATRIAL_CACHE moves it.`;
  if (!/no space left|quota exceeded/i.test(message) || message.includes(advice)) return error;
  return new Error(`A disk is full: ${message}\n${advice}`, { cause: error });
}

/** The path of a cached file or folder. If it is missing, `build` makes it at `path`; it appears whole or not at all. */
export async function cached(
  name: string,
  signal: AbortSignal | undefined,
  build: (path: string, scratch: string) => Promise<unknown>,
): Promise<string> {
  const final = cachePath('built', name);
  if (existsSync(final)) return final;
  await withScratch(name, signal, async (scratch) => {
    if (existsSync(final)) return;
    await build(join(scratch, 'result'), scratch);
    // If the lock was lost, another run may have finished first.
    if (!existsSync(final)) await rename(join(scratch, 'result'), final);
  });
  return final;
}
