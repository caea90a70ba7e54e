import { officialPrograms } from '../containers/images/official.ts';
import { isExternal, type AnyTarget, type Target } from '../config/target.ts';
import { together } from '../process/command.ts';
import type { Engine } from '../containers/engine.ts';
import type { Architecture } from '../containers/info.ts';
import type { Progress } from '../process/progress.ts';
import { ImageUnavailable, type Image, type ProgramName } from '../containers/images/image.ts';
import { kubernetesPrograms, programImages, programReference, programSource } from '../containers/images/programs.ts';
import { isOwn, qualified, withoutDigest } from '../containers/images/references.ts';
import { addOnImageNames, addOnImages } from './add-on-images.ts';
import { imagesIn, nodeImages, nodeReferences } from './node-images.ts';
import { lackOf } from '../containers/images/sources.ts';
import { platformFor } from './registry.ts';

/** An image that a run needs. A node's has no program. */
export interface Needed {
  image: Image;
  program?: ProgramName;
  /** It holds a build of the user's, which may be unreleased. */
  isCandidate?: boolean;
}

interface Gathering {
  progress: Progress;
  /** Only seatrial's own images will be used. */
  ownOnly: boolean;
}

async function hostpathPrograms(engine: Engine, { csiDriver }: AnyTarget): Promise<ProgramName[]> {
  if (csiDriver === 'witness') return [];
  const names = ['csi-hostpath', 'csi-registrar'] as const;
  const lacks = await together(names.map((name) => lackOf(engine, officialPrograms[name])));
  const lack = lacks.find((each) => each !== undefined);
  if (lack === undefined) return [...names];
  if (csiDriver === 'hostpath') throw new ImageUnavailable(`csi-hostpath is never built, and ${lack}`);
  return [];
}

/** The programs behind all checks of a target, whichever of them a run then selects. */
async function programsOf(engine: Engine, target: AnyTarget): Promise<ProgramName[]> {
  return [
    'probe',
    'witness',
    ...(platformFor(target) === 'kubernetes' ? kubernetesPrograms : []),
    ...(!isExternal(target) && target.controlPlanes > 1 ? (['load-balancer'] as const) : []),
    ...(await hostpathPrograms(engine, target)),
  ];
}

/** The names of the images that a run of `target` would use on this machine. Builds nothing. */
export async function neededReferences(engine: Engine, target: AnyTarget): Promise<string[]> {
  const nodes = isExternal(target) ? [] : await nodeReferences(engine, target);
  const programs = await together((await programsOf(engine, target)).map((name) => programSource(engine, name)));
  return [...nodes, ...programs, ...(isExternal(target) ? [] : addOnImageNames(target))];
}

async function nodesOf(engine: Engine, target: Target, { progress, ownOnly }: Gathering): Promise<Needed[]> {
  const stock = (await nodeReferences(engine, target)).map((reference) => qualified(withoutDigest(reference)));
  // That spares the pull of a large official image.
  if (ownOnly && !stock.some(isOwn)) return [];
  const nodes = await nodeImages(engine, target, progress);
  return imagesIn({ ...nodes, loadBalancer: undefined }).map((image) => ({
    image,
    isCandidate: image !== nodes.pause && !stock.includes(qualified(askedName(image))),
  }));
}

/** Those images, pulled or built, with the nodes of the user's own builds. */
export async function gatherImages(engine: Engine, target: AnyTarget, gathering: Gathering): Promise<Needed[]> {
  const nodes = isExternal(target) ? [] : await nodesOf(engine, target, gathering);
  const programs = await programImages(engine, await programsOf(engine, target), gathering.progress);
  const addOns = isExternal(target) || gathering.ownOnly ? [] : await addOnImages(engine, target);
  return [
    ...nodes,
    ...[...programs].map(([program, image]) => ({ program, image })),
    ...addOns.map((image) => ({ image, isCandidate: true })),
  ];
}

/** The name by which a run asks for an image, whichever registry it came through. */
export function askedName({ mirrorOf, reference }: Image): string {
  return withoutDigest(mirrorOf ?? reference);
}

/** The names under which an image goes to a registry. A sidecar's second is the one that external clusters pull. */
export async function pushedNames(
  { image, program, isCandidate }: Needed,
  architecture: Architecture,
): Promise<string[]> {
  if (isCandidate) return [];
  const names = [askedName(image), ...(program === undefined ? [] : [await programReference(program, architecture)])];
  return [...new Set(names)];
}
