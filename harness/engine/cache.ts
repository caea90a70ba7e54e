import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { waitFor } from './waiting.ts';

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

/** Gives `work` an empty folder on the cache's file system, under the lock `name`. */
export async function withScratch<T>(
  name: string,
  signal: AbortSignal | undefined,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  return locked(name, signal, async () => {
    const parent = cachePath('partial', name);
    // Whatever is here was left by a build that was killed.
    await rm(parent, { recursive: true, force: true });
    await mkdir(parent, { recursive: true });
    await mkdir(cachePath('built'), { recursive: true });
    try {
      return await work(await mkdtemp(join(parent, 'build-')));
    } finally {
      await rm(parent, { recursive: true, force: true });
    }
  });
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
    await rename(join(scratch, 'result'), final);
  });
  return final;
}
