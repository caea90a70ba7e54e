import { isAbsolute } from 'node:path';
import { UsageError } from '../../process/usage-error.ts';
import { locked } from '../cache.ts';
import { lastLines } from '../../process/command.ts';
import type { Engine } from '../engine.ts';
import { messageOf } from '../../process/errors.ts';
import { imageIds, inspectImage, removeImage, requireImage, tagImage } from './engine-images.ts';
import type { Image } from './image.ts';
import { ownReference } from './references.ts';
import { pull } from './registry.ts';
import { loadArchive, presentImage } from './store.ts';

/**
 * The image gets a name of its own, and the engine's other names stay as they were: a candidate that is saved as
 * kindest/node:v1.34.3 must not pass for that release later, and two candidates may be saved under one name.
 */
function fromArchive(engine: Engine, path: string): Promise<string> {
  return locked('candidate', engine.signal, async () => {
    const before = await imageIds(engine);
    const names = await loadArchive(engine, path).catch((error: unknown) => {
      engine.signal?.throwIfAborted();
      throw new UsageError(
        `${path} could not be loaded as an archive of \`docker save\`: ${lastLines(messageOf(error), 1)}`,
      );
    });
    const references = new Set<string>();
    for (const name of names) {
      const reference = ownReference('candidate', (await requireImage(engine, name)).id.slice(-64, -48));
      references.add(reference);
      await tagImage(engine, name, reference);
      if (name.startsWith('sha256:') || name === reference) continue;
      const earlier = before.get(name);
      await (earlier === undefined ? removeImage(engine, name) : tagImage(engine, earlier, name));
    }
    const [only] = references;
    if (only !== undefined && references.size === 1) return only;
    throw new UsageError(`${path} must hold one image, and holds ${names.join(', ')}.`);
  });
}

/** No mirror stands in for it: the name says where it is. */
async function byName(engine: Engine, name: string): Promise<string> {
  const present = await presentImage(engine, name);
  // An image of the same tag is not the one that a digest asks for.
  if (present?.reference === name) return name;
  // It may be here for another architecture, which is no reason to pull over it.
  if (!engine.isPrivate && (await inspectImage(engine, name))) return name;
  const failure = await pull(engine, name).catch(messageOf);
  engine.signal?.throwIfAborted();
  if (failure === undefined) return name;
  throw new Error(
    `The engine has no image ${name}, and could not pull it. ${failure}\nAn archive of \`docker save\` will do too.`,
  );
}

/** The user's node image, by name or by the absolute path of an archive. What the engine has is never pulled over. */
export async function ownImage(engine: Engine, image: string): Promise<Image> {
  const reference = await (isAbsolute(image) ? fromArchive : byName)(engine, image);
  const { id, architecture } = await requireImage(engine, reference);
  if (architecture !== engine.architecture) {
    throw new UsageError(`${image} is built for ${architecture}, and the engine runs ${engine.architecture}.`);
  }
  return { reference, id, origin: 'own' };
}
