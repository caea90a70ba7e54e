import { allChecks } from '../../suites/index.ts';
import type { Check } from '../checks/check.ts';

/** The built-in checks, then those in the user's folders. */
export function loadChecks(folders: string[]): Promise<Check[]> {
  if (folders.length > 0) throw new Error('Folders of checks cannot be loaded yet.');
  return Promise.resolve(allChecks);
}
