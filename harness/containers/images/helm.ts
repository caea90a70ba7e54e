import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cachePath, markUsed } from '../cache.ts';
import { succeeds } from '../../process/command.ts';
import { architectureOf, type Architecture } from '../info.ts';
import type { Progress } from '../../process/progress.ts';
import { condaClient, condaPackages } from './conda.ts';

/** Its name in the cache after `images --load`. It is for Linux on `architecture`, or else for this machine. */
export function carriedHelmName(architecture?: Architecture): string {
  return architecture ? `helm-linux-${architecture}` : `helm-${process.platform}-${architectureOf(process.arch)}`;
}

async function fetchHelm(
  architecture: Architecture | undefined,
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const carried = markUsed(carriedHelmName(architecture));
  if (carried !== undefined) return carried;
  const prefix = await progress.task('Prepare helm', () =>
    condaPackages(['kubernetes-helm=3'], { architecture, signal }),
  );
  return join(prefix, 'bin', 'helm');
}

/** The program to run as helm: the user's, or one that came by `images --load`, or else conda-forge's. */
export async function helmProgram(progress: Progress, signal?: AbortSignal): Promise<string> {
  return (await succeeds('helm', ['version'], { signal })) ? 'helm' : fetchHelm(undefined, progress, signal);
}

/** Where `helmProgram` would find one, if anywhere. Fetches nothing. */
export async function helmSource(): Promise<string | undefined> {
  if (await succeeds('helm', ['version'])) return 'on PATH';
  if (existsSync(cachePath('built', carriedHelmName()))) return 'in the cache';
  return (await condaClient()) && 'from conda-forge';
}

/** A helm to take to another machine. The user's comes last, because it may be a version manager's stub. */
export async function helmFile(
  architecture: Architecture | undefined,
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const isNative = carriedHelmName(architecture) === carriedHelmName();
  if (isNative && (await condaClient()) === undefined) {
    const folders = (process.env['PATH'] ?? '').split(delimiter);
    const own = folders.map((folder) => join(folder, 'helm')).find((file) => existsSync(file));
    if (own !== undefined) return own;
  }
  return fetchHelm(isNative ? undefined : architecture, progress, signal);
}
