import { rm, stat } from 'node:fs/promises';
import { attempt } from '../process/command.ts';
import { UsageError } from '../process/usage-error.ts';
import { cachePath, entriesOf } from './cache.ts';

const GIB = 2 ** 30;
const DEFAULT_LIMIT_GIB = 20;

export interface CacheEntry {
  /** In the cache's built/ folder. */
  name: string;
  bytes: number;
  usedAt: number;
}

export function cacheLimit(): number {
  const written = process.env['SEATRIAL_CACHE_LIMIT']?.trim() || String(DEFAULT_LIMIT_GIB);
  const gib = /^(\d+(?:\.\d+)?)\s*(?:G|GB|Gi|GiB)?$/i.exec(written)?.[1];
  if (gib !== undefined) return Number(gib) * GIB;
  throw new UsageError(`SEATRIAL_CACHE_LIMIT is ${JSON.stringify(written)}. Give a number of GiB, such as 20.`);
}

export function sizeText(bytes: number): string {
  return bytes >= GIB ? `${(bytes / GIB).toFixed(1)} GiB` : `${Math.round(bytes / 2 ** 20)} MiB`;
}

/** What a file or folder takes on its disk. Nothing if it is not there. */
export async function diskUsage(path: string): Promise<number> {
  return (Number.parseInt((await attempt('du', ['-skx', path])).stdout, 10) || 0) * 1024;
}

/** Those that were used longest ago, until the rest fits. What has been used since `keptSince` stays, whatever its size. */
export function overLimit(entries: CacheEntry[], limit: number, keptSince: number): CacheEntry[] {
  let total = entries.reduce((sum, { bytes }) => sum + bytes, 0);
  const dropped: CacheEntry[] = [];
  for (const entry of entries.toSorted((one, other) => one.usedAt - other.usedAt)) {
    if (total <= limit || entry.usedAt >= keptSince) break;
    dropped.push(entry);
    total -= entry.bytes;
  }
  return dropped;
}

export async function cacheEntries(): Promise<CacheEntry[]> {
  const entries: CacheEntry[] = [];
  for (const name of await entriesOf(cachePath('built'))) {
    const stats = await stat(cachePath('built', name));
    const bytes = stats.isDirectory() ? await diskUsage(cachePath('built', name)) : stats.size;
    entries.push({ name, bytes, usedAt: stats.mtimeMs });
  }
  return entries;
}

/** Call it under the lock `sweep`, and only while no other run uses the cache. Returns what it removed. */
export async function trimCache(keptSince: number): Promise<CacheEntry[]> {
  const dropped = overLimit(await cacheEntries(), cacheLimit(), keptSince);
  for (const { name } of dropped) await rm(cachePath('built', name), { recursive: true, force: true });
  return dropped;
}
