import { officialBases } from './official.ts';
import { cached } from '../cache.ts';
import { docker } from '../client.ts';
import { output } from '../../process/command.ts';
import { basePackages, debianRoot, debianRootKey, hasDebianRoot } from '../private-engine/debian.ts';
import type { Engine } from '../engine.ts';
import type { Progress } from '../../process/progress.ts';
import { ImageUnavailable } from './image.ts';
import type { ImageSources } from './sources.ts';
import { officialImage } from './store.ts';
import { withContainer } from './temporary-container.ts';

/** Throws unless `baseLayer` has something to start from. */
export async function requireBase(sources: ImageSources): Promise<void> {
  if (await hasDebianRoot(sources.architecture)) return;
  const lack = await sources.lackOf(officialBases.debian);
  if (lack !== undefined) throw new ImageUnavailable(`${lack}, and this machine's apt has no Debian source`);
}

export async function packDebianRoot(
  { architecture, signal }: Engine,
  path: string,
  progress: Progress,
): Promise<void> {
  const root = await debianRoot(architecture, progress, signal);
  await output('tar', ['--create', '--file', path, '--owner=0', '--group=0', '--directory', root, '.'], { signal });
}

const install = 'apt-get update && apt-get install --yes --no-install-recommends "$@" && apt-get distclean';

/** The lowest layer of every assembled node: Debian's image plus packages, or with no registry the packages alone. */
export function baseLayer(engine: Engine, progress: Progress): Promise<string> {
  const { architecture, signal } = engine;
  return cached(`base-${debianRootKey(architecture)}.tar`, signal, async (path) => {
    // Installing for another architecture takes an emulator. Unpacking does not.
    const unpack = architecture !== engine.nativeArchitecture && (await hasDebianRoot(architecture));
    const debian = unpack ? undefined : await officialImage(engine, officialBases.debian);
    if (typeof debian !== 'object') return packDebianRoot(engine, path, progress);
    const command = ['sh', '-c', install, 'install', ...basePackages];
    return withContainer(
      engine,
      ['--env', 'DEBIAN_FRONTEND=noninteractive', debian.reference, ...command],
      async (name) => {
        await docker(engine, ['start', '--attach', name]);
        await docker(engine, ['export', name], { outputFile: path });
      },
    );
  });
}
