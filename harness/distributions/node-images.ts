import { officialNodeImage, officialNomadImage, packagedVersion } from '../config/catalogue.ts';
import type { Build, DistributionName, Target } from '../config/target.ts';
import { together } from '../process/command.ts';
import type { Engine } from '../containers/engine.ts';
import type { Progress } from '../process/progress.ts';
import { requireBase } from '../containers/images/base.ts';
import { condaClient, noConda } from '../containers/images/conda.ts';
import { ImageUnavailable, type Image } from '../containers/images/image.ts';
import { k3sNodeFromBinaries, k3sPause } from './k3s/image.ts';
import { kindNodeFromBinaries } from './kind/binaries.ts';
import { assembleKindNode, kindNodeTag } from './kind/image.ts';
import { assembleNomadNode, nomadNodeFromBinaries, nomadNodeFromImage, nomadNodeTag } from './nomad/image.ts';
import { ownImage } from '../containers/images/own-image.ts';
import { ownReference } from '../containers/images/references.ts';
import { lackOf, officialImage, readyImage } from '../containers/images/store.ts';

/** The images of one cluster. */
export interface NodeImages {
  /** What the nodes start from: the target's own build, or its `upgradeFrom`. */
  start: Image;
  /** With `upgradeFrom`: the target's own build, which the cluster is upgraded to. */
  upgrade?: Image;
  /** With `kubeletVersion`: the release that the workers' kubelets come from. An upgrade leaves those alone. */
  kubelets?: Image;
  /** k3s only, where its nodes have no registry to pull from: the image of pods' sandboxes. */
  pause?: Image;
}

type Release = Build & Pick<Target, 'distribution'>;

/** Makes a node image of the user's programs. */
type FromBinaries = (engine: Engine, build: Build & { binaries: string }, progress: Progress) => Promise<Image>;

const fromBinaries: Record<DistributionName, FromBinaries> = {
  kind: kindNodeFromBinaries,
  k3s: k3sNodeFromBinaries,
  nomad: nomadNodeFromBinaries,
};

/** How a stock release is assembled from packages. */
const assemblies = {
  kind: { name: 'kind-node', tag: kindNodeTag, assemble: assembleKindNode },
  nomad: { name: 'nomad-node', tag: nomadNodeTag, assemble: assembleNomadNode },
};
type Assembly = (typeof assemblies)[keyof typeof assemblies];

function wantedImage(release: Release): string {
  return officialNodeImage(release) ?? officialNomadImage(release.version);
}

/** Throws ImageUnavailable unless a node can be assembled. `why` is why the wanted image cannot be had. */
async function requireAssembly(engine: Engine, release: Release, why: string | undefined): Promise<Assembly> {
  if (release.distribution === 'k3s')
    throw new ImageUnavailable(`${why}, and neither Debian nor conda-forge packages k3s`);
  const assembly = assemblies[release.distribution];
  // Behind an air gap it has been brought along, and there is nothing to make it with.
  const tag = await assembly.tag(packagedVersion(release), engine.architecture);
  if (await readyImage(engine, assembly.name, tag)) return assembly;
  if (why !== undefined && (await condaClient()) === undefined) throw new ImageUnavailable(`${why}, and ${noConda}`);
  await requireBase(engine);
  return assembly;
}

/** Undefined where the makers' node image will do. */
async function assemblyOf(engine: Engine, release: Release): Promise<Assembly | undefined> {
  const why = await lackOf(engine, wantedImage(release));
  return why === undefined && officialNodeImage(release) ? undefined : requireAssembly(engine, release, why);
}

/** Builds nothing. Throws ImageUnavailable, with the reason, if the target cannot be started here. */
export async function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  if (target.image !== undefined || target.binaries !== undefined) return 'own';
  return (await assemblyOf(engine, target)) ? 'assembled' : 'official';
}

/** Builds nothing. The names that this machine would use for the stock releases among the target's builds. */
export function nodeReferences(engine: Engine, target: Target): Promise<string[]> {
  const builds = [target, target.upgradeFrom, target.kubeletVersion].filter((build) => build !== undefined);
  return together(
    builds
      .filter(({ image, binaries }) => image === undefined && binaries === undefined)
      .map(async (build) => {
        const release = { ...build, distribution: target.distribution };
        const assembly = await assemblyOf(engine, release);
        if (assembly === undefined) return wantedImage(release);
        return ownReference(assembly.name, await assembly.tag(packagedVersion(release), engine.architecture));
      }),
  );
}

async function imageOf(engine: Engine, release: Release, progress: Progress): Promise<Image> {
  const { distribution, binaries } = release;
  if (binaries !== undefined) return fromBinaries[distribution](engine, { ...release, binaries }, progress);
  if (release.image !== undefined) {
    const own = await ownImage(engine, release.image);
    return distribution === 'nomad' ? nomadNodeFromImage(engine, own, progress) : own;
  }
  const image = await officialImage(engine, wantedImage(release));
  if (typeof image === 'object' && officialNodeImage(release) !== undefined) return image;
  const why = typeof image === 'string' ? image : undefined;
  const { assemble } = await requireAssembly(engine, release, why);
  if (why !== undefined && (!engine.isPrivate || engine.registry !== undefined)) {
    progress.say(`${release.written} is assembled from packages: ${why}.`);
  }
  return assemble(engine, packagedVersion(release), progress);
}

export function nodeImages(engine: Engine, target: Target, progress: Progress): Promise<NodeImages> {
  const { distribution, upgradeFrom, kubeletVersion } = target;
  const other = async (build: Build | undefined): Promise<Image | undefined> =>
    build && imageOf(engine, { ...build, distribution }, progress);
  return progress.task(`Prepare the node image of ${target.name}`, async () => {
    const all = await together([imageOf(engine, target, progress), other(upgradeFrom), other(kubeletVersion)]);
    const [own, old, kubelets] = all;
    const nodes = all.filter((image) => image !== undefined);
    const pause = distribution === 'k3s' ? await k3sPause(engine, nodes, progress) : undefined;
    return { start: old ?? own, upgrade: old && own, kubelets, pause };
  });
}

export function imagesIn({ start, upgrade, kubelets, pause }: NodeImages): Image[] {
  return [start, upgrade, kubelets, pause].filter((image) => image !== undefined);
}
