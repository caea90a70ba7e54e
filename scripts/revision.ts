import { $ } from 'zx';
import { UsageError } from '../harness/process/usage-error.ts';
import type { Results } from '../harness/report/results.ts';

/** What a run's outcomes can depend on. */
const PRODUCT = ['harness', 'suites', 'fixtures', 'index.ts', 'package-lock.json', ':!*.test.ts'];

/** The last commit that changed the product. Throws unless every one of the runs can have been made with it. */
export async function revisionOf(results: Pick<Results, 'target' | 'startedAt'>[], cwd = '.'): Promise<string> {
  const git = $({ cwd, quiet: true });
  const changed = (await git`git status --porcelain -- ${PRODUCT}`).lines();
  if (changed.some(Boolean))
    throw new UsageError(`Commit these changes, and make the runs again:\n${changed.join('\n')}`);
  const [revision = '', date = ''] = (await git`git log -1 --format=%h%n%cI -- ${PRODUCT}`).lines();
  const older = results.filter(({ startedAt }) => startedAt !== undefined && Date.parse(startedAt) < Date.parse(date));
  if (older.length === 0) return revision;
  const names = older.map(({ target }) => target.name).join(', ');
  throw new UsageError(`These runs began before ${revision}, the last change of seatrial: ${names}. Make them again.`);
}
