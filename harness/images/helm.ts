import { join } from 'node:path';
import { succeeds } from '../engine/command.ts';
import type { Progress } from '../engine/progress.ts';
import { condaPackages } from './conda.ts';

/** The program to run as helm: the user's, or else conda-forge's. */
export async function helmProgram(progress: Progress, signal?: AbortSignal): Promise<string> {
  if (await succeeds('helm', ['version'], { signal })) return 'helm';
  const prefix = await progress.task('Prepare helm', () => condaPackages(['kubernetes-helm=3'], { signal }));
  return join(prefix, 'bin', 'helm');
}
