import { randomBytes } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../config/usage-error.ts';
import { cached } from '../engine/cache.ts';
import { docker, tryDocker } from '../engine/client.ts';
import { lastLines } from '../engine/command.ts';
import type { Engine } from '../engine/engine.ts';
import { messageOf } from '../engine/waiting.ts';
import { writeImages, type ImageDefinition } from './archive.ts';
import type { Image } from './image.ts';

/** Should a node ever try to pull one of these, it asks nobody but itself. */
export const ownRepository = 'localhost/seatrial';

async function find(engine: Engine, reference: string, origin: Image['origin']): Promise<Image | undefined> {
  const { exitCode, stdout } = await tryDocker(engine, ['image', 'inspect', '--format', '{{.Id}}', reference]);
  return exitCode === 0 ? { reference, id: stdout.trim(), origin } : undefined;
}

const userImages = new WeakMap<Engine, Promise<void>>();

async function loadArchives(engine: Engine, folder: string): Promise<void> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw new UsageError(`SEATRIAL_IMAGES must name a folder of image archives: ${messageOf(error)}`);
  });
  for (const name of names.filter((each) => each.endsWith('.tar')).sort()) {
    await docker(engine, ['load', '--quiet', '--input', join(folder, name)]);
  }
}

/** Loads the archives in $SEATRIAL_IMAGES, once in a run. */
async function loadUserImages(engine: Engine): Promise<void> {
  const folder = process.env['SEATRIAL_IMAGES'];
  if (!folder) return;
  if (!userImages.has(engine)) userImages.set(engine, loadArchives(engine, folder));
  await userImages.get(engine);
}

/** An image of the engine under its makers' name, pulled if need be. Otherwise, why it cannot be had. */
export async function officialImage(engine: Engine, reference: string): Promise<Image | string> {
  await loadUserImages(engine);
  // An image that came from an archive has its tag, and has lost its digest.
  for (const name of new Set([reference, reference.replace(/@.*/, '')])) {
    const present = await find(engine, name, 'official');
    if (present !== undefined) return present;
  }
  if (engine.isPrivate) return `the private engine has no registry to pull ${reference} from`;
  const { failure } = await tryDocker(engine, ['pull', '--quiet', reference]);
  return (await find(engine, reference, 'official')) ?? `${reference} could not be pulled (${lastLines(failure, 1)})`;
}

/** One of seatrial's own images: from the engine, else from the cache, else as `define` says. */
export async function assembledImage(
  engine: Engine,
  name: string,
  key: string,
  define: (scratch: string) => Promise<Omit<ImageDefinition, 'reference'>>,
): Promise<Image> {
  const reference = `${ownRepository}/${name}:${key}`;
  const present = await find(engine, reference, 'assembled');
  if (present !== undefined) return present;
  const archive = await cached(`${name}-${key}.tar`, engine.signal, async (path, scratch) =>
    writeImages(path, [{ reference, ...(await define(scratch)) }], engine),
  );
  const said = await docker(engine, ['load', '--quiet', '--input', archive]);
  const loaded = await find(engine, reference, 'assembled');
  if (loaded === undefined) throw new Error(`The engine did not load ${reference} from ${archive}: ${said}`);
  return loaded;
}

/** Creates a container from `createArgs`, for as long as `use` runs. */
export async function withContainer<T>(
  engine: Engine,
  createArgs: string[],
  use: (container: string) => Promise<T>,
): Promise<T> {
  const container = `${engine.runName}-build-${randomBytes(4).toString('hex')}`;
  await docker(engine, ['create', '--name', container, ...createArgs]);
  try {
    return await use(container);
  } finally {
    await tryDocker({ address: engine.address }, ['rm', '--force', '--volumes', container]);
  }
}
