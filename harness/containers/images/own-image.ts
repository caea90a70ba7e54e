import { isAbsolute } from 'node:path';
import { UsageError } from '../../config/usage-error.ts';
import { locked } from '../cache.ts';
import { docker, dockerLines, tryDocker } from '../client.ts';
import { lastLines } from '../../process/command.ts';
import type { Engine } from '../engine.ts';
import { messageOf } from '../../process/errors.ts';
import type { Image } from './image.ts';
import { ownReference } from './references.ts';
import { pull } from './registry.ts';
import { loadArchive, presentImage } from './store.ts';

function inspect(engine: Engine, reference: string, field: string): Promise<string> {
  return docker(engine, ['image', 'inspect', '--format', `{{.${field}}}`, reference]);
}

/**
 * The image gets a name of its own, and the engine's other names stay as they were: a candidate that is saved as
 * kindest/node:v1.34.3 must not pass for that release later, and two candidates may be saved under one name.
 */
function fromArchive(engine: Engine, path: string): Promise<string> {
  return locked('candidate', engine.signal, async () => {
    const before = await dockerLines(engine, ['images', '--no-trunc', '--format', '{{.Repository}}:{{.Tag}} {{.ID}}']);
    const names = await loadArchive(engine, path).catch((error: unknown) => {
      engine.signal?.throwIfAborted();
      throw new UsageError(
        `${path} could not be loaded as an archive of \`docker save\`: ${lastLines(messageOf(error), 1)}`,
      );
    });
    const references = new Set<string>();
    for (const name of names) {
      const reference = ownReference('candidate', (await inspect(engine, name, 'Id')).slice(-64, -48));
      references.add(reference);
      await docker(engine, ['tag', name, reference]);
      if (name.startsWith('sha256:') || name === reference) continue;
      const earlier = before.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
      await docker(engine, earlier === undefined ? ['rmi', name] : ['tag', earlier, name]);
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
  if (!engine.isPrivate && (await tryDocker(engine, ['image', 'inspect', name])).exitCode === 0) return name;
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
  const architecture = await inspect(engine, reference, 'Architecture');
  if (architecture !== engine.architecture) {
    throw new UsageError(`${image} is built for ${architecture}, and the engine runs ${engine.architecture}.`);
  }
  return { reference, id: await inspect(engine, reference, 'Id'), origin: 'own' };
}
