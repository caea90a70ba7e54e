import { officialNodeImage, officialNomadImage, packagedVersion } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { requireBase } from './base.ts';
import { condaClient, noConda } from './conda.ts';
import { NoSource, type Image } from './image.ts';
import { assembleKindNode } from './kind-node.ts';
import { assembleNomadNode } from './nomad-node.ts';
import { lackOf, officialImage } from './store.ts';

function wantedImage(target: Target): string {
  return officialNodeImage(target) ?? officialNomadImage(target.version);
}

/** The one place that chooses between the makers' node image and ours. `why` is why the wanted image cannot be had. */
async function choose(engine: Engine, target: Target, why: string | undefined): Promise<Image['origin']> {
  if (why === undefined && officialNodeImage(target) !== undefined) return 'official';
  if (target.distribution === 'k3s') throw new NoSource(`${why}, and neither Debian nor conda-forge packages k3s`);
  if (why !== undefined && (await condaClient()) === undefined) throw new NoSource(`${why}, and ${noConda}`);
  await requireBase(engine);
  return 'assembled';
}

/** Builds nothing. Throws NoSource, with the reason, if the target cannot be started here. */
export async function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  return choose(engine, target, await lackOf(engine, wantedImage(target)));
}

export function nodeImage(engine: Engine, target: Target, progress: Progress): Promise<Image> {
  return progress.task(`Prepare the node image of ${target.name}`, async () => {
    const image = await officialImage(engine, wantedImage(target));
    const origin = await choose(engine, target, typeof image === 'string' ? image : undefined);
    if (origin === 'official' && typeof image === 'object') return image;
    if (typeof image === 'string' && !engine.isPrivate)
      progress.say(`${target.name} is assembled from packages: ${image}.`);
    const assemble = target.distribution === 'kind' ? assembleKindNode : assembleNomadNode;
    return assemble(engine, packagedVersion(target), progress);
  });
}
