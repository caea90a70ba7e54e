import { officialNodeImage, officialNomadImage, packagedVersion } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { requireBase } from './base.ts';
import { condaClient, noConda } from './conda.ts';
import { NoSource, type Image } from './image.ts';
import { assembleKindNode } from './kind-node.ts';
import { assembleNomadNode } from './nomad-node.ts';
import { officialImage } from './store.ts';

/** The one place that chooses between the makers' node image and ours. Returns the makers', if it can be had. */
async function choose(engine: Engine, target: Target): Promise<Image | undefined> {
  const reference = officialNodeImage(target);
  const image = await officialImage(engine, reference ?? officialNomadImage(target.version));
  if (typeof image === 'string') {
    if (target.distribution === 'k3s') throw new NoSource(`${image}, and neither Debian nor conda-forge packages k3s`);
    if ((await condaClient()) === undefined) throw new NoSource(`${image}, and ${noConda}`);
  } else if (reference !== undefined) {
    return image;
  }
  await requireBase(engine);
  return undefined;
}

/** Pulls what can be pulled and builds nothing. Throws NoSource, with the reason, if the target cannot be started. */
export async function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  return (await choose(engine, target))?.origin ?? 'assembled';
}

export async function nodeImage(engine: Engine, target: Target, progress: Progress): Promise<Image> {
  const assemble = target.distribution === 'kind' ? assembleKindNode : assembleNomadNode;
  return progress.task(
    `Prepare the node image of ${target.name}`,
    async () => (await choose(engine, target)) ?? assemble(engine, packagedVersion(target), progress),
  );
}
