import { join } from 'node:path';
import { officialNomadImage } from '../config/catalogue.ts';
import { contentKey } from '../engine/cache.ts';
import { docker } from '../engine/client.ts';
import { together } from '../engine/command.ts';
import { debianRootKey } from '../engine/debian.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { writeLayer } from './archive.ts';
import { baseLayer } from './base.ts';
import { condaPackages } from './conda.ts';
import type { Image } from './image.ts';
import { nodeScripts } from './source-files.ts';
import { assembledImage, officialImage, withContainer } from './store.ts';

async function nomadBinary(engine: Engine, version: string, scratch: string): Promise<string> {
  const image = await officialImage(engine, officialNomadImage(version));
  if (typeof image === 'string') return join(await condaPackages([`nomad==${version}`], engine), 'bin', 'nomad');
  const file = join(scratch, 'nomad');
  await withContainer(engine, [image.reference], (name) => docker(engine, ['cp', `${name}:/bin/nomad`, file]));
  return file;
}

export async function assembleNomadNode(engine: Engine, version: string, progress: Progress): Promise<Image> {
  const scripts = await nodeScripts('nomad');
  const key = contentKey(debianRootKey(engine.architecture), scripts);
  return assembledImage(engine, 'nomad-node', `${version}-${key}`, async (scratch) => {
    const [file, base] = await together([nomadBinary(engine, version, scratch), baseLayer(engine, progress)]);
    const contents = { ...scripts, 'usr/local/bin/nomad': { file } };
    return {
      layers: [base, await writeLayer(join(scratch, 'node'), contents, engine.signal)],
      entrypoint: ['tini', '--', 'sh', '/seatrial/init.sh'],
      // Docker's overlay storage cannot lie on the container's own.
      volumes: ['/var/lib'],
    };
  });
}
