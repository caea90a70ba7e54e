import { cachePath } from '../containers/cache.ts';
import { cacheLimit, diskUsage, sizeText } from '../containers/cache-limit.ts';
import { findEngine } from '../containers/discovery.ts';
import { emptyCache, keepCacheWithinLimit, sweep } from '../containers/leftovers.ts';
import { removeOwnImages } from '../containers/images/engine-images.ts';
import { printable } from '../report/text.ts';

/** Removes kept clusters, the leftovers of interrupted runs, and what exceeds the cache's limit. With `all`, all that was built. */
export async function clean({ all }: { all?: boolean }): Promise<number> {
  const [limit, before] = [cacheLimit(), await diskUsage(cachePath())];
  const { removed, problems } = await sweep(['dead', 'kept']);
  // An engine that is not running keeps its images until the next time.
  const { found: address } = await findEngine().catch((error: unknown) =>
    all ? Promise.reject(error) : { found: undefined },
  );
  if (all) {
    const users = await emptyCache();
    if (users.length > 0) {
      problems.push(`The cache and the images stay, because they are in use by ${users.join(', ')}.`);
    } else {
      console.log(`Emptied ${cachePath()}.`);
      if (address) removed.push(...(await removeOwnImages(address, () => true)));
    }
  } else {
    removed.push(...(await keepCacheWithinLimit(address, Infinity)));
  }
  for (const name of removed) console.log(`Removed ${name}.`);
  const after = await diskUsage(cachePath());
  const freed = all || removed.length > 0 ? `Freed ${sizeText(Math.max(0, before - after))}.` : 'Nothing to remove.';
  if (problems.length === 0 || removed.length > 0) console.log(freed);
  console.log(`The cache takes ${sizeText(after)}. Its limit for what was built is ${sizeText(limit)}.`);
  for (const problem of problems) console.error(printable(problem));
  return problems.length === 0 ? 0 : 3;
}
