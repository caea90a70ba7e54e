import { compareRuns, diffExitCode, diffText } from '../report/diff.ts';
import { readResults } from '../report/search.ts';

export async function diff(oldPath: string, newPath: string): Promise<number> {
  const comparisons = compareRuns(await readResults([oldPath]), await readResults([newPath]));
  console.log(diffText(comparisons));
  return diffExitCode(comparisons);
}
