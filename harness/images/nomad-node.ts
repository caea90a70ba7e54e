import { join } from 'node:path';
import { officialNomadImage } from '../config/catalogue.ts';
import type { Build } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import { contentKey } from '../engine/cache.ts';
import { tryDocker } from '../engine/client.ts';
import { lastLines, together } from '../engine/command.ts';
import { debianRootKey } from '../engine/debian.ts';
import type { Engine } from '../engine/engine.ts';
import type { Architecture } from '../engine/info.ts';
import type { Progress } from '../engine/progress.ts';
import { writeLayer } from './archive.ts';
import { baseLayer } from './base.ts';
import { condaPackages } from './conda.ts';
import type { Image } from './image.ts';
import { ownPrograms } from './own-programs.ts';
import { nodeScripts } from './source-files.ts';
import { assembledImage, officialImage, withContainer } from './store.ts';

/** Where every Nomad node has its program. */
export const nomadProgram = '/usr/local/bin/nomad';

/** `build` tells one Nomad from another: a release's version, or a digest. */
export async function nomadNodeTag(build: string, architecture: Architecture): Promise<string> {
  return `${build}-${contentKey(debianRootKey(architecture), await nodeScripts('nomad'))}`;
}

async function assemble(
  engine: Engine,
  build: string,
  progress: Progress,
  program: (scratch: string) => Promise<string>,
): Promise<Image> {
  return assembledImage(engine, 'nomad-node', await nomadNodeTag(build, engine.architecture), async (scratch) => {
    const [file, base] = await together([program(scratch), baseLayer(engine, progress)]);
    const contents = { ...(await nodeScripts('nomad')), [nomadProgram.slice(1)]: { file } };
    return {
      layers: [base, await writeLayer(join(scratch, 'node'), contents, engine.signal)],
      entrypoint: ['tini', '--', 'sh', '/seatrial/init.sh'],
      // Docker's overlay storage cannot lie on the container's own.
      volumes: ['/var/lib'],
    };
  });
}

async function programIn(engine: Engine, { reference }: Image, scratch: string): Promise<string> {
  const file = join(scratch, 'nomad');
  // Podman follows a link by itself.
  const follow = engine.address.client === 'docker' ? ['--follow-link'] : [];
  // The container never starts. It has a command because its image may have none.
  const { failure } = await withContainer(engine, [reference, 'nomad'], (name) =>
    tryDocker(engine, ['cp', ...follow, `${name}:/bin/nomad`, file]),
  );
  if (failure !== '') throw new UsageError(`A Nomad image must have the program /bin/nomad: ${lastLines(failure, 1)}`);
  return file;
}

export function assembleNomadNode(engine: Engine, version: string, progress: Progress): Promise<Image> {
  return assemble(engine, version, progress, async (scratch) => {
    const image = await officialImage(engine, officialNomadImage(version));
    if (typeof image === 'object') return programIn(engine, image, scratch);
    return join(await condaPackages([`nomad==${version}`], engine), 'bin', 'nomad');
  });
}

export async function nomadNodeFromBinaries(
  engine: Engine,
  { binaries }: Build & { binaries: string },
  progress: Progress,
): Promise<Image> {
  const [{ file, digest }] = await ownPrograms(binaries, ['nomad'], engine.architecture);
  return assemble(engine, contentKey(digest), progress, () => Promise.resolve(file));
}

/** An image like hashicorp/nomad has no Docker daemon, so only its program goes into the node. */
export function nomadNodeFromImage(engine: Engine, image: Image, progress: Progress): Promise<Image> {
  return assemble(engine, contentKey(image.id), progress, (scratch) => programIn(engine, image, scratch));
}
