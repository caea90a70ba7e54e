import { isAbsolute } from 'node:path';
import { UsageError } from '../config/usage-error.ts';
import { locked } from '../engine/cache.ts';
import { docker, dockerLines, tryDocker } from '../engine/client.ts';
import { lastLines } from '../engine/command.ts';
import type { Engine } from '../engine/engine.ts';
import type { Image } from './image.ts';
import { officialImage, ownRepository } from './store.ts';

/** The names, or ids, that `docker load` or `podman load` says it has loaded. */
export function loadedImages(said: string): string[] {
  return [...said.matchAll(/^Loaded image(?: ID|\(s\))?: (.+)$/gm)].flatMap(([, names = '']) => names.split(','));
}

function inspect(engine: Engine, reference: string, field: string): Promise<string> {
  return docker(engine, ['image', 'inspect', '--format', `{{.${field}}}`, reference]);
}

/**
 * The image gets a name of its own, and the engine's other names stay as they were: a candidate that is saved as
 * kindest/node:v1.34.3 must not pass for that release later, and two candidates may be saved under one name.
 */
function fromArchive(engine: Engine, path: string): Promise<string> {
  return locked(`${engine.runName}-load`, engine.signal, async () => {
    const before = await dockerLines(engine, ['images', '--no-trunc', '--format', '{{.Repository}}:{{.Tag}} {{.ID}}']);
    const { stdout, failure } = await tryDocker(engine, ['load', '--quiet', '--input', path]);
    if (failure !== '')
      throw new UsageError(`${path} is no archive as \`docker save\` writes: ${lastLines(failure, 1)}`);
    const names = loadedImages(stdout);
    const references = new Set<string>();
    for (const name of names) {
      const reference = `${ownRepository}/candidate:${(await inspect(engine, name, 'Id')).slice(-64, -48)}`;
      references.add(reference);
      await docker(engine, ['tag', name, reference]);
      if (name.startsWith('sha256:') || name === reference) continue;
      const earlier = before.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
      await docker(engine, earlier === undefined ? ['rmi', name] : ['tag', earlier, name]);
    }
    const [only] = references;
    if (only !== undefined && references.size === 1) return only;
    throw new UsageError(`${path} must hold one image, and holds ${names.join(', ') || 'none'}.`);
  });
}

async function byName(engine: Engine, name: string): Promise<string> {
  if (engine.isPrivate) {
    const image = await officialImage(engine, name);
    if (typeof image === 'object') return image.reference;
    throw new Error(`There is no image ${name}: ${image}. Give the path of an archive from \`docker save\`.`);
  }
  if ((await tryDocker(engine, ['image', 'inspect', name])).exitCode === 0) return name;
  const { failure } = await tryDocker(engine, ['pull', '--quiet', name]);
  if (failure === '') return name;
  throw new Error(`The engine has no image ${name}, and could not pull it: ${lastLines(failure, 1)}`);
}

/** The user's node image, by name or by the absolute path of an archive. What the engine has is never pulled over. */
export async function ownImage(engine: Engine, image: string): Promise<Image> {
  const reference = await (isAbsolute(image) ? fromArchive : byName)(engine, image);
  const architecture = await inspect(engine, reference, 'Architecture');
  if (architecture !== engine.architecture) {
    throw new UsageError(`${image} is built for ${architecture}, and the engine runs ${engine.architecture}.`);
  }
  return { reference, id: await inspect(engine, reference, 'Id'), origin: 'official' };
}
