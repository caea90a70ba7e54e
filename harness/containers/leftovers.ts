import { existsSync } from 'node:fs';
import { rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { cachePath, entriesOf, locked, sweepLocks } from './cache.ts';
import { trimCache } from './cache-limit.ts';
import type { EngineAddress } from './client.ts';
import { removeOwnImages } from './images/engine-images.ts';
import { messageOf } from '../process/errors.ts';
import { sweepFolders } from '../process/owned-folder.ts';
import { stopPrivateEngine } from './private-engine/engine.ts';
import { removeNamed } from './removal.ts';
import { recordedRuns, RUN_NAME, runDirectory, stateOf, type Run } from './runs.ts';

/** Removes all that a run made, but for its record. */
export async function emptyRun(run: Run): Promise<void> {
  const removal = run.address && removeNamed(run.address, `${run.name}-`);
  if (run.privateEngine === undefined) {
    await removal;
  } else {
    // If the engine has died, the next one in its slot removes the containers.
    await removal?.catch(() => {});
    await stopPrivateEngine(run.privateEngine);
  }
}

/** The record goes last, so that a failed removal is tried again. */
export async function removeRun(run: Run): Promise<void> {
  await emptyRun(run);
  await rm(runDirectory(run), { recursive: true, force: true });
}

/** A run that was killed as it began or as it ended has a folder and no record. */
async function sweepUnrecorded(): Promise<void> {
  for (const name of (await entriesOf(cachePath('runs'))).filter((entry) => RUN_NAME.test(entry))) {
    if (existsSync(cachePath('runs', name, 'run.json'))) continue;
    await rm(runDirectory({ name }), { recursive: true, force: true }).catch(() => {});
  }
}

interface Swept {
  removed: string[];
  problems: string[];
}

/** Removes the runs that are in one of these states, and the half-made builds and temporary files of killed ones. */
export async function sweep(states: ('dead' | 'kept')[], signal?: AbortSignal): Promise<Swept> {
  return locked('sweep', signal, async () => {
    await Promise.all([sweepFolders(cachePath('partial')), sweepFolders(tmpdir()), sweepLocks(), sweepUnrecorded()]);
    const swept: Swept = { removed: [], problems: [] };
    for (const run of await recordedRuns()) {
      if (!states.some((state) => state === stateOf(run))) continue;
      await removeRun(run).then(
        () => swept.removed.push(run.name),
        (error: unknown) =>
          swept.problems.push(
            `Could not remove ${run.name}: ${messageOf(error)}\nIf its engine is gone for good, delete ${runDirectory(run)}.`,
          ),
      );
    }
    return swept;
  });
}

/** Removes the folders that seatrial made in the cache, unless it has runs. Returns those. */
export async function emptyCache(): Promise<string[]> {
  // A run takes this lock as it begins, so none starts on a half-emptied cache.
  return locked('sweep', undefined, async () => {
    const users = (await recordedRuns()).map(({ name, owner }) => `${name} (process ${owner.pid})`);
    if (users.length > 0) return users;
    for (const folder of ['built', 'partial', 'engines']) await rm(cachePath(folder), { recursive: true, force: true });
    return [];
  });
}

/**
 * Removes what exceeds the cache's limit, and its copies in the engine, unless a run other than `own` may be using it.
 * What has been used since `keptSince` stays. Returns the names in the cache.
 */
export function keepCacheWithinLimit(
  address: EngineAddress | undefined,
  keptSince: number,
  own?: Run,
): Promise<string[]> {
  return locked('sweep', undefined, async () => {
    if ((await recordedRuns()).some(({ name }) => name !== own?.name)) return [];
    const dropped = (await trimCache(keptSince)).map(({ name }) => name);
    // The private engine's store is part of the cache, and may hold what was dropped while another slot was in use.
    const isUnwanted = (archive: string): boolean =>
      own?.privateEngine ? !existsSync(cachePath('built', archive)) : dropped.includes(archive);
    if (address) await removeOwnImages(address, isUnwanted);
    return dropped;
  });
}

/** Only a run that has added to the cache measures it. */
export async function trimAfter(run: Run, openedAt: number): Promise<string[]> {
  const hasGrown = (await stat(cachePath('built'))).mtimeMs >= openedAt;
  return hasGrown ? keepCacheWithinLimit(run.address, openedAt, run) : [];
}
