import { join } from 'node:path';
import type { Build } from '../../config/target.ts';
import { UsageError } from '../../process/usage-error.ts';
import { contentKey } from '../../containers/cache.ts';
import { together } from '../../process/command.ts';
import { messageOf } from '../../process/errors.ts';
import { debianRootKey } from '../../containers/private-engine/debian.ts';
import type { Engine } from '../../containers/engine.ts';
import type { Architecture } from '../../containers/info.ts';
import type { Progress } from '../../process/progress.ts';
import { writeLayer } from '../../containers/images/archive.ts';
import { baseLayer } from '../../containers/images/base.ts';
import { condaPackages } from '../../containers/images/conda.ts';
import type { Image } from '../../containers/images/image.ts';
import { ownPrograms } from '../own-programs.ts';
import { nodeScripts } from '../../containers/images/source-files.ts';
import { assembledImage, officialImage } from '../../containers/images/store.ts';
import { copyOutOf, withContainer } from '../../containers/images/temporary-container.ts';
import type { ImageBuilder } from '../distribution.ts';
import { officialNomadImage } from './releases.ts';

/** Where every Nomad node has its program. */
export const nomadProgram = '/usr/local/bin/nomad';

/** `build` tells one Nomad from another: a release's version, or a digest. */
async function nomadNodeTag(build: string, architecture: Architecture): Promise<string> {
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
  // The container never starts. It has a command because its image may have none.
  await withContainer(engine, [reference, 'nomad'], (name) =>
    copyOutOf(engine, name, '/bin/nomad', file).catch((error: unknown) => {
      if (!/no such|not find|not found|is no file/i.test(messageOf(error))) throw error;
      throw new UsageError(`A Nomad image must have the program /bin/nomad: ${messageOf(error)}`);
    }),
  );
  return file;
}

function assembleNomadNode(engine: Engine, version: string, progress: Progress): Promise<Image> {
  return assemble(engine, version, progress, async (scratch) => {
    const image = await officialImage(engine, officialNomadImage(version));
    if (typeof image === 'object') return programIn(engine, image, scratch);
    return join(await condaPackages([`nomad==${version}`], engine), 'bin', 'nomad');
  });
}

async function nomadNodeFromBinaries(
  engine: Engine,
  { binaries }: Build & { binaries: string },
  progress: Progress,
): Promise<Image> {
  const [{ file, digest }] = await ownPrograms(binaries, ['nomad'], engine.architecture);
  return assemble(engine, contentKey(digest), progress, () => Promise.resolve(file));
}

/** An image like hashicorp/nomad has no Docker daemon, so only its program goes into the node. */
function nomadNodeFromImage(engine: Engine, image: Image, progress: Progress): Promise<Image> {
  return assemble(engine, contentKey(image.id), progress, (scratch) => programIn(engine, image, scratch));
}

export const imageBuilder: ImageBuilder = {
  assembly: { name: 'nomad-node', tag: nomadNodeTag, assemble: assembleNomadNode },
  fromBinaries: nomadNodeFromBinaries,
  fromImage: nomadNodeFromImage,
};
