import { rm } from 'node:fs/promises';
import { together } from '../../process/command.ts';
import { callEngine } from '../api.ts';
import { docker } from '../client.ts';
import type { Engine } from '../engine.ts';
import { writeImages, type ImageDefinition } from './archive.ts';
import type { Image } from './image.ts';
import { withContainer } from './temporary-container.ts';

/**
 * Writes the images of programs to one archive, each as a single layer. `docker save` would not do: Docker's containerd
 * store leaves out a layer that it had unpacked for another image (moby#49473), and the sidecars share their base.
 */
export async function writeProgramArchive(engine: Engine, images: Image[], path: string): Promise<void> {
  const layerOf = (index: number): string => `${path}.${index}`;
  async function flatten({ reference }: Image, index: number): Promise<ImageDefinition> {
    const { Config } = await callEngine(engine, `inspect ${reference}`, (api) => api.getImage(reference).inspect());
    const outputFile = layerOf(index);
    // The container never starts. It has a command because its image may have none.
    await withContainer(engine, [reference, 'true'], (name) => docker(engine, ['export', name], { outputFile }));
    const { Entrypoint, Cmd, Env, User, WorkingDir } = Config;
    return { reference, layers: [outputFile], config: { Entrypoint, Cmd, Env, User, WorkingDir } };
  }
  try {
    await writeImages(path, await together(images.map(flatten)), engine);
  } finally {
    await Promise.all(images.map((_, index) => rm(layerOf(index), { force: true })));
  }
}
