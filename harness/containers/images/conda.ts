import { cached, contentKey } from '../cache.ts';
import { attempt, lastLines, succeeds } from '../../process/command.ts';
import type { Architecture } from '../info.ts';
import { ImageUnavailable } from './image.ts';

export async function condaClient(): Promise<string | undefined> {
  for (const client of ['micromamba', 'mamba', 'conda']) if (await succeeds(client, ['--version'])) return client;
  return undefined;
}

export const noConda = 'micromamba, mamba or conda is not on PATH to fetch it from conda-forge';

const NO_PACKAGE = /does not exist|PackagesNotFoundError|nothing provides/;
/** A client that could not download a channel's index goes on without it, and then finds no package. */
const NO_INDEX = /Download error|Subdir \S+ not loaded|Unable to retrieve repodata|CondaHTTPError/i;

/**
 * Unpacks conda-forge packages, without their dependencies, and returns their prefix in the cache. They are for Linux
 * on `architecture`, or else for this machine.
 */
export function condaPackages(
  packages: string[],
  { architecture, signal }: { architecture?: Architecture; signal?: AbortSignal },
): Promise<string> {
  const subdirectory = architecture && { amd64: 'linux-64', arm64: 'linux-aarch64' }[architecture];
  const key = contentKey(packages, subdirectory ?? [process.platform, process.arch]);
  return cached(`conda-${key}`, signal, async (prefix) => {
    const client = await condaClient();
    if (client === undefined) throw new ImageUnavailable(`${packages.join(', ')} is needed, and ${noConda}`);
    const { stdout, stderr, failure } = await attempt(
      client,
      ['create', '--yes', '--no-deps', '--override-channels', '-c', 'conda-forge', '-p', prefix, ...packages],
      { signal, env: subdirectory ? { CONDA_SUBDIR: subdirectory, CONDA_OVERRIDE_GLIBC: '2.41' } : {} },
    );
    if (failure === '') return;
    if (NO_PACKAGE.test(stdout + stderr) && !NO_INDEX.test(stdout + stderr)) {
      throw new ImageUnavailable(
        `conda-forge has no ${packages.join(', ')}${subdirectory ? ` for ${subdirectory}` : ''}`,
      );
    }
    throw new Error(`Could not fetch ${packages.join(', ')}: ${lastLines(failure, 8)}`);
  });
}
