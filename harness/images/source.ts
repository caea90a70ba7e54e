import { officialNodeImage, officialNomadImage, packagedVersion } from '../config/catalogue.ts';
import type { Build, Distribution, Target } from '../config/target.ts';
import { together } from '../engine/command.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { requireBase } from './base.ts';
import { condaClient, noConda } from './conda.ts';
import { NoSource, type Image } from './image.ts';
import { k3sNodeFromBinaries } from './k3s-node.ts';
import { assembleKindNode } from './kind-node.ts';
import { assembleNomadNode, nomadNodeFromBinaries } from './nomad-node.ts';
import { ownImage } from './own-image.ts';
import { lackOf, officialImage } from './store.ts';

/** The images of one cluster. */
export interface NodeImages {
  /** What the nodes start from: the target's own build, or its `upgradeFrom`. */
  start: Image;
  /** With `upgradeFrom`: the target's own build, which the cluster is upgraded to. */
  upgrade?: Image;
  /** With `kubeletVersion`: the release that the workers' kubelets come from. An upgrade leaves those alone. */
  kubelets?: Image;
}

type Release = Build & Pick<Target, 'distribution'>;

/** Makes a node image of the user's programs. */
type FromBinaries = (engine: Engine, build: Build & { binaries: string }, progress: Progress) => Promise<Image>;

const fromBinaries: Partial<Record<Distribution, FromBinaries>> = {
  k3s: k3sNodeFromBinaries,
  nomad: nomadNodeFromBinaries,
};

function wantedImage(release: Release): string {
  return officialNodeImage(release) ?? officialNomadImage(release.version);
}

/** The one place that chooses between the makers' node image and ours. `why` is why the wanted image cannot be had. */
async function choose(engine: Engine, release: Release, why: string | undefined): Promise<Image['origin']> {
  if (why === undefined && officialNodeImage(release) !== undefined) return 'official';
  if (release.distribution === 'k3s') throw new NoSource(`${why}, and neither Debian nor conda-forge packages k3s`);
  if (why !== undefined && (await condaClient()) === undefined) throw new NoSource(`${why}, and ${noConda}`);
  await requireBase(engine);
  return 'assembled';
}

/** Builds nothing. Throws NoSource, with the reason, if the target cannot be started here. */
export async function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  if (target.image !== undefined) return 'official';
  if (target.binaries !== undefined) return 'assembled';
  return choose(engine, target, await lackOf(engine, wantedImage(target)));
}

async function imageOf(engine: Engine, release: Release, progress: Progress): Promise<Image> {
  const { distribution, binaries } = release;
  if (release.image !== undefined) return ownImage(engine, release.image);
  if (binaries !== undefined) {
    const assemble = fromBinaries[distribution];
    if (assemble === undefined) throw new NoSource(`${distribution} cannot be made from binaries`);
    return assemble(engine, { ...release, binaries }, progress);
  }
  const image = await officialImage(engine, wantedImage(release));
  const origin = await choose(engine, release, typeof image === 'string' ? image : undefined);
  if (origin === 'official' && typeof image === 'object') return image;
  if (typeof image === 'string' && !engine.isPrivate)
    progress.say(`${release.written} is assembled from packages: ${image}.`);
  const assemble = distribution === 'kind' ? assembleKindNode : assembleNomadNode;
  return assemble(engine, packagedVersion(release), progress);
}

export function nodeImages(engine: Engine, target: Target, progress: Progress): Promise<NodeImages> {
  const { distribution, upgradeFrom, kubeletVersion } = target;
  const other = async (build: Build | undefined): Promise<Image | undefined> =>
    build && imageOf(engine, { ...build, distribution }, progress);
  return progress.task(`Prepare the node image of ${target.name}`, async () => {
    const [own, old, kubelets] = await together([
      imageOf(engine, target, progress),
      other(upgradeFrom),
      other(kubeletVersion),
    ]);
    return old === undefined ? { start: own, kubelets } : { start: old, upgrade: own, kubelets };
  });
}
