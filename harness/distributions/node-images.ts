import type { Build, Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import { requireBase } from '../containers/images/base.ts';
import { condaClient, noConda } from '../containers/images/conda.ts';
import { ImageUnavailable, type Image } from '../containers/images/image.ts';
import { ownImage } from '../containers/images/own-image.ts';
import { programImages } from '../containers/images/programs.ts';
import { ownReference } from '../containers/images/references.ts';
import { lackOf, officialImage, readyImage } from '../containers/images/store.ts';
import { together } from '../process/command.ts';
import type { Progress } from '../process/progress.ts';
import type { Assembly, NodeImages } from './distribution.ts';
import { distributionOf } from './registry.ts';
import { packagedVersion } from './release.ts';

type NodeBuild = Build & Pick<Target, 'distribution'>;
type PlannedAssembly = Pick<Assembly, 'assemble'> & { version: string; reference: string };

/** Throws ImageUnavailable unless a node can be assembled. `why` is why the makers' image cannot be had. */
async function requireAssembly(engine: Engine, build: NodeBuild, why: string | undefined): Promise<PlannedAssembly> {
  const distribution = distributionOf(build.distribution);
  const { assembly } = await distribution.loadImageBuilder();
  if (!assembly)
    throw new ImageUnavailable(`${why}, and neither Debian nor conda-forge packages ${build.distribution}`);
  const version = packagedVersion(build, distribution.releases);
  const tag = await assembly.tag(version, engine.architecture);
  // Behind an air gap it has been brought along, and there is nothing to make it with.
  if (!(await readyImage(engine, assembly.name, tag))) {
    if (why !== undefined && (await condaClient()) === undefined) throw new ImageUnavailable(`${why}, and ${noConda}`);
    await requireBase(engine);
  }
  return { ...assembly, version, reference: ownReference(assembly.name, tag) };
}

/** Builds nothing. What this machine would use for a stock release. */
async function stockImage(engine: Engine, build: NodeBuild): Promise<Pick<Image, 'reference' | 'origin'>> {
  const distribution = distributionOf(build.distribution);
  const reference = distribution.officialImage(build.version);
  const why = await lackOf(engine, reference);
  if (why === undefined && distribution.officialImageIsNode) return { reference, origin: 'official' };
  return { reference: (await requireAssembly(engine, build, why)).reference, origin: 'assembled' };
}

/** Builds nothing. Throws ImageUnavailable, with the reason, if the target cannot be started here. */
export async function sourceOf(engine: Engine, target: Target): Promise<Image['origin']> {
  if (target.image !== undefined || target.binaries !== undefined) return 'own';
  return (await stockImage(engine, target)).origin;
}

/** Builds nothing. The names that this machine would use for the stock releases among the target's builds. */
export function nodeReferences(engine: Engine, target: Target): Promise<string[]> {
  const builds = [target, target.upgradeFrom, target.kubeletVersion].filter((build) => build !== undefined);
  return together(
    builds
      .filter(({ image, binaries }) => image === undefined && binaries === undefined)
      .map(async (build) => (await stockImage(engine, { ...build, distribution: target.distribution })).reference),
  );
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
  const assembly = await requireAssembly(engine, build, why);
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
