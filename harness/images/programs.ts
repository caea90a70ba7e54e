import { join } from 'node:path';
import { officialPrograms } from '../config/catalogue.ts';
import { together } from '../engine/command.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { writeLayer } from './archive.ts';
import { goBinary, goKey, type GoProgram } from './go.ts';
import { NoSource, type Image, type ProgramName } from './image.ts';
import { assembledImage, officialImage } from './store.ts';

const official: Partial<Record<ProgramName, string>> = officialPrograms;

const goPackages: Partial<Record<ProgramName, string>> = {
  probe: './cmd/probe',
  witness: './cmd/witness',
  'cloud-controller': './cmd/cloud-controller',
  'csi-attacher': 'github.com/kubernetes-csi/external-attacher/v4/cmd/csi-attacher',
  'csi-provisioner': 'github.com/kubernetes-csi/external-provisioner/v6/cmd/csi-provisioner',
};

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
      const [reference, goPackage] = [official[name], goPackages[name]];
      const image = reference === undefined ? undefined : await officialImage(engine, reference);
      if (typeof image === 'object') images.set(name, image);
      else if (goPackage !== undefined) toBuild.set(name, { name, module: 'programs', package: goPackage });
      else throw new NoSource(`${name} is never built, and ${image}`);
    }),
  );
  const all = [...toBuild.values()];
  await together([...toBuild].map(async ([name, each]) => images.set(name, await build(engine, each, all, progress))));
  return images;
}
