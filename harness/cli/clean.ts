import { cachePath } from '../containers/cache.ts';
import { emptyCache, sweep } from '../containers/leftovers.ts';
import { removeAssembledImages } from '../containers/images/store.ts';
import { printable } from '../report/text.ts';

/** Removes kept clusters and the leftovers of interrupted runs. With `all`, also what was built. */
export async function clean({ all }: { all?: boolean }): Promise<number> {
  const { removed, problems } = await sweep(['dead', 'kept']);
  for (const name of removed) console.log(`Removed ${name}.`);

  if (all) {
    const users = await emptyCache();
    if (users.length > 0) {
      problems.push(`The cache and the images stay, because they are in use by ${users.join(', ')}.`);
    } else {
      console.log(`Emptied ${cachePath()}.`);
      for (const reference of await removeAssembledImages()) console.log(`Removed ${reference}.`);
    }
  } else if (removed.length + problems.length === 0) {
    console.log('Nothing to remove.');
  }

  for (const problem of problems) console.error(printable(problem));
  return problems.length === 0 ? 0 : 3;
}
