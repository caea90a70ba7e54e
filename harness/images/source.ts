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

/** The one place that chooses between the makers' node image and ours. `lack` says why an image cannot be had. */
async function choose(
  engine: Engine,
  target: Target,
  lack: (reference: string) => Promise<string | undefined>,
): Promise<Image['origin']> {
  const reference = officialNodeImage(target);
  const why = await lack(reference ?? officialNomadImage(target.version));
  if (why === undefined && reference !== undefined) return 'official';
  if (target.distribution === 'k3s') throw new NoSource(`${why}, and neither Debian nor conda-forge packages k3s`);
  if (why !== undefined && (await condaClient()) === undefined) throw new NoSource(`${why}, and ${noConda}`);
  await requireBase(engine);
  return 'assembled';
}

/** Pulls and builds nothing. Throws NoSource, with the reason, if the target cannot be started here. */
export function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  return choose(engine, target, (reference) => lackOf(engine, reference));
}

export function nodeImage(engine: Engine, target: Target, progress: Progress): Promise<Image> {
  return progress.task(`Prepare the node image of ${target.name}`, async () => {
    let pulled: Image | undefined;
    const origin = await choose(engine, target, async (reference) => {
      const image = await officialImage(engine, reference);
      if (typeof image === 'string') return image;
      pulled = image;
      return undefined;
    });
    if (origin === 'official' && pulled !== undefined) return pulled;
    const assemble = target.distribution === 'kind' ? assembleKindNode : assembleNomadNode;
    return assemble(engine, packagedVersion(target), progress);
  });
}
