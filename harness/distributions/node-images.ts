import { buildsOf, type Build, type Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import { requireBase } from '../containers/images/base.ts';
import { condaClient, noConda } from '../containers/images/conda.ts';
import { ImageUnavailable, type Image } from '../containers/images/image.ts';
import { ownImage } from '../containers/images/own-image.ts';
import { programImages } from '../containers/images/programs.ts';
import { ownReference } from '../containers/images/references.ts';
import { sourcesOf, type ImageSources } from '../containers/images/sources.ts';
import { officialImage } from '../containers/images/store.ts';
import { together } from '../process/command.ts';
import type { Progress } from '../process/progress.ts';
import type { Assembly, NodeImages } from './distribution.ts';
import { distributionOf } from './registry.ts';
import { minorOf, packagedVersion } from './release.ts';

type NodeBuild = Build & Pick<Target, 'distribution'>;
type PlannedAssembly = Pick<Assembly, 'assemble'> & { version: string; reference: string };

/** Throws ImageUnavailable unless a node can be assembled. `why` is why the makers' image cannot be had. */
async function requireAssembly(
  sources: ImageSources,
  build: NodeBuild,
  why: string | undefined,
): Promise<PlannedAssembly> {
  const distribution = distributionOf(build.distribution);
  const { assembly } = await distribution.loadImageBuilder();
  if (!assembly)
    throw new ImageUnavailable(`${why}, and neither Debian nor conda-forge packages ${build.distribution}`);
  const packaged = why === undefined ? build.version : packagedVersion(build, distribution.releases);
  const version = packaged ?? build.version;
  const reference = ownReference(assembly.name, await assembly.tag(version, sources.architecture));
  try {
    if (packaged === undefined)
      throw new ImageUnavailable(`${why}, and conda-forge has no release of ${minorOf(version)}`);
    if (why !== undefined && (await condaClient()) === undefined) throw new ImageUnavailable(`${why}, and ${noConda}`);
    await requireBase(sources);
  } catch (error) {
    // Behind an air gap the image was loaded ready-made, so what builds it may be missing.
    if (!(error instanceof ImageUnavailable) || (await sources.lackOf(reference)) !== undefined) throw error;
  }
  return { ...assembly, version, reference };
}

/** Builds nothing. What this machine would use for a stock release. */
async function stockImage(sources: ImageSources, build: NodeBuild): Promise<Pick<Image, 'reference' | 'origin'>> {
  const distribution = distributionOf(build.distribution);
  const reference = distribution.officialImage(build.version);
  const why = await sources.lackOf(reference);
  if (why === undefined && distribution.officialImageIsNode) return { reference, origin: 'official' };
  return { reference: (await requireAssembly(sources, build, why)).reference, origin: 'assembled' };
}

const isStockBuild = ({ image, binaries }: Build): boolean => image === undefined && binaries === undefined;

/** Builds nothing. Throws ImageUnavailable, with the reason, if the target cannot be started here. */
export async function sourceOf(sources: ImageSources, target: Target): Promise<Image['origin']> {
  return isStockBuild(target) ? (await stockImage(sources, target)).origin : 'own';
}

/** Why there is no source for the target, if there is none. A pull or a build that fails later is an error. */
export async function lackOfSource(sources: ImageSources, target: Target): Promise<string | undefined> {
  try {
    await sourceOf(sources, target);
    return undefined;
  } catch (error) {
    if (error instanceof ImageUnavailable) return error.message;
    throw error;
  }
}

/** Builds nothing. The names that this machine would use for the stock releases among the target's builds. */
export function nodeReferences(engine: Engine, target: Target): Promise<string[]> {
  const referenceOf = async (build: Build): Promise<string> =>
    (await stockImage(sourcesOf(engine), { ...build, distribution: target.distribution })).reference;
  return together(buildsOf(target).filter(isStockBuild).map(referenceOf));
}

async function imageOf(engine: Engine, build: NodeBuild, progress: Progress): Promise<Image> {
  const distribution = distributionOf(build.distribution);
  const builder = await distribution.loadImageBuilder();
  const { binaries } = build;
  if (binaries !== undefined) return builder.fromBinaries(engine, { ...build, binaries }, progress);
  if (build.image !== undefined) {
    const own = await ownImage(engine, build.image);
    return builder.fromImage?.(engine, own, progress) ?? own;
  }
  const image = await officialImage(engine, distribution.officialImage(build.version));
  if (typeof image === 'object' && distribution.officialImageIsNode) return image;
  const why = typeof image === 'string' ? image : undefined;
  const assembly = await requireAssembly(sourcesOf(engine), build, why);
  if (why !== undefined && (!engine.isPrivate || engine.registry !== undefined)) {
    progress.say(`${build.written} is assembled from packages: ${why}.`);
  }
  return assembly.assemble(engine, assembly.version, progress);
}

export function nodeImages(engine: Engine, target: Target, progress: Progress): Promise<NodeImages> {
  const { distribution, upgradeFrom, kubeletVersion } = target;
  const other = async (build: Build | undefined): Promise<Image | undefined> =>
    build && imageOf(engine, { ...build, distribution }, progress);
  return progress.task(`Prepare the node image of ${target.name}`, async () => {
    const all = await together([imageOf(engine, target, progress), other(upgradeFrom), other(kubeletVersion)]);
    const [own, old, kubelets] = all;
    const nodes = all.filter((image) => image !== undefined);
    const pause = await (await distributionOf(distribution).loadImageBuilder()).pause?.(engine, nodes, progress);
    const programs = await programImages(engine, target.controlPlanes > 1 ? ['load-balancer'] : [], progress);
    return { start: old ?? own, upgrade: old && own, kubelets, pause, loadBalancer: programs.get('load-balancer') };
  });
}

export function imagesIn({ start, upgrade, kubelets, pause, loadBalancer }: NodeImages): Image[] {
  return [start, upgrade, kubelets, pause, loadBalancer].filter((image) => image !== undefined);
}
