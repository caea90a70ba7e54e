import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import type { Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import type { Image } from '../containers/images/image.ts';
import { ownImage } from '../containers/images/own-image.ts';
import { together } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import type { ImageLoader } from './image-loading.ts';
import type { Infrastructure } from './infrastructure.ts';

/** Those of the target's `images` that are no archives. */
export function addOnImageNames({ images }: Target): string[] {
  return images.filter((image) => !isAbsolute(image));
}

/** Finds them in the engine, or pulls them. */
export function addOnImages(engine: Engine, target: Target): Promise<Image[]> {
  return together(addOnImageNames(target).map((name) => ownImage(engine, name)));
}

/** Not every release of containerd reads gzip. */
async function loadArchive({ directory, signal }: Infrastructure, machines: ImageLoader, path: string): Promise<void> {
  const isGzip = (await buffer(createReadStream(path, { end: 1 }))).toString('hex') === '1f8b';
  if (!isGzip) return machines.loadArchive(path);
  const plain = join(directory, 'add-on-images.tar');
  try {
    await pipeline(createReadStream(path), createGunzip(), createWriteStream(plain), { signal });
    await machines.loadArchive(plain);
  } finally {
    await rm(plain, { force: true });
  }
}

/** An archive goes to the nodes as it is, so its images keep their names, and those in the engine keep theirs. */
export async function loadAddOnImages(infra: Infrastructure, machines: ImageLoader): Promise<void> {
  await machines.loadImages(infra.addOnImages);
  for (const archive of infra.target.images.filter((image) => isAbsolute(image))) {
    await loadArchive(infra, machines, archive).catch((cause: unknown) => {
      infra.signal?.throwIfAborted();
      throw new Error(`${archive} could not be loaded into the nodes: ${messageOf(cause)}`, { cause });
    });
  }
}
