import { join } from 'node:path';
import { officialPrograms } from './official.ts';
import { together } from '../../process/command.ts';
import type { Engine } from '../engine.ts';
import type { Architecture } from '../info.ts';
import type { Progress } from '../../process/progress.ts';
import { writeLayer } from './archive.ts';
import { goBinary, goKey, type GoProgram } from './go.ts';
import { ImageUnavailable, type Image, type ProgramName } from './image.ts';
import { inRegistry, ownReference } from './references.ts';
import { lackOf } from './sources.ts';
import { assembledImage, officialImage } from './store.ts';

const official: Partial<Record<ProgramName, string>> = officialPrograms;

const goPackages: Partial<Record<ProgramName, string>> = {
  probe: './cmd/probe',
  witness: './cmd/witness',
  'cloud-controller': './cmd/cloud-controller',
  'load-balancer': './cmd/load-balancer',
  'csi-attacher': 'github.com/kubernetes-csi/external-attacher/v4/cmd/csi-attacher',
  'csi-provisioner': 'github.com/kubernetes-csi/external-provisioner/v6/cmd/csi-provisioner',
  'csi-resizer': 'github.com/kubernetes-csi/external-resizer/v2/cmd/csi-resizer',
  'csi-snapshotter': 'github.com/kubernetes-csi/external-snapshotter/v8/cmd/csi-snapshotter',
  'snapshot-controller': 'github.com/kubernetes-csi/external-snapshotter/v8/cmd/snapshot-controller',
};

/** Those that have a use only on Kubernetes. */
export const kubernetesPrograms: ProgramName[] = [
  'cloud-controller',
  'csi-attacher',
  'csi-provisioner',
  'csi-resizer',
  'csi-snapshotter',
  'snapshot-controller',
];

export const builtPrograms: ProgramName[] = ['probe', 'witness', 'load-balancer', ...kubernetesPrograms];

function goProgram(name: ProgramName): GoProgram | undefined {
  const goPackage = goPackages[name];
  const isLarge = kubernetesPrograms.includes(name);
  return goPackage === undefined ? undefined : { name, module: 'programs', package: goPackage, isLarge };
}

/** The name of the image that seatrial would build, or the makers' name of a program that it never builds. */
export async function programReference(name: ProgramName, architecture: Architecture): Promise<string> {
  const program = goProgram(name);
  return program === undefined ? (official[name] ?? name) : ownReference(name, await goKey(program, architecture));
}

/**
 * Where `images --push` puts a program, for a cluster that pulls it by itself. It needs no engine. A sidecar is there
 * whether the pushing machine had its makers' image or built one.
 */
export async function pushedReference(
  name: ProgramName,
  registry: string,
  architecture: Architecture,
): Promise<string> {
  return inRegistry(registry, await programReference(name, architecture));
}

/** The name of the image that `programImages` would give. Builds nothing. */
export async function programSource(engine: Engine, name: ProgramName): Promise<string> {
  const reference = official[name];
  if (reference !== undefined && (await lackOf(engine, reference)) === undefined) return reference;
  return programReference(name, engine.architecture);
}

/** These are static and are loaded into nodes on every run, so an image holds its program and nothing else. */
async function build(engine: Engine, program: GoProgram, all: GoProgram[], progress: Progress): Promise<Image> {
  return assembledImage(engine, program.name, await goKey(program, engine.architecture), async (scratch) => {
    const file = await goBinary(engine, program, progress, all);
    const layer = await writeLayer(join(scratch, 'layer'), { [program.name]: { file } }, engine.signal);
    return { layers: [layer], entrypoint: [`/${program.name}`] };
  });
}

/** The makers' image of each program where it can be had, and otherwise one that is built here. */
export async function programImages(
  engine: Engine,
  names: ProgramName[],
  progress: Progress,
): Promise<Map<ProgramName, Image>> {
  const images = new Map<ProgramName, Image>();
  const toBuild = new Map<ProgramName, GoProgram>();
  await together(
    [...new Set(names)].map(async (name) => {
      const [reference, program] = [official[name], goProgram(name)];
      const image = reference === undefined ? undefined : await officialImage(engine, reference);
      if (typeof image === 'object') images.set(name, image);
      else if (program !== undefined) toBuild.set(name, program);
      else throw new ImageUnavailable(`${name} is never built, and ${image}`);
    }),
  );
  // The small ones first, and apart: a Nomad target needs no others, and can run while those compile.
  for (const large of [false, true]) {
    const some = [...toBuild].filter(([, { isLarge }]) => isLarge === large);
    const all = some.map(([, program]) => program);
    await together(some.map(async ([name, each]) => images.set(name, await build(engine, each, all, progress))));
  }
  return images;
}
