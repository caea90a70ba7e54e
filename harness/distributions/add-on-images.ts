import { isAbsolute } from 'node:path';
import type { Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import type { Image } from '../containers/images/image.ts';
import { ownImage } from '../containers/images/own-image.ts';
import { together } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import type { Infrastructure } from './infrastructure.ts';
import type { NodeAccess } from './machines.ts';

/** Those of the target's `images` that are no archives. */
export function addOnImageNames({ images }: Target): string[] {
  return images.filter((image) => !isAbsolute(image));
}

/** Finds them in the engine, or pulls them. */
export function addOnImages(engine: Engine, target: Target): Promise<Image[]> {
  return together(addOnImageNames(target).map((name) => ownImage(engine, name)));
}

/** An archive goes to the nodes as it is, so its images keep their names, and those in the engine keep theirs. */
export async function loadAddOnImages(infra: Infrastructure, machines: NodeAccess): Promise<void> {
  await machines.loadImages(infra.addOnImages);
  for (const archive of infra.target.images.filter((image) => isAbsolute(image))) {
    await machines.loadArchive(archive).catch((cause: unknown) => {
      infra.signal?.throwIfAborted();
      throw new Error(`${archive} could not be loaded into the nodes: ${messageOf(cause)}`, { cause });
    });
  }
}
