import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../config/usage-error.ts';
import { cached, cachePath } from '../engine/cache.ts';
import { docker, dockerLines, tryDocker } from '../engine/client.ts';
import { lastLines } from '../engine/command.ts';
import { findEngine } from '../engine/discovery.ts';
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

async function presentImage(engine: Engine, reference: string): Promise<Image | undefined> {
  // The private engine's store outlives a run. What an earlier run was given must not decide this one.
  if (engine.isPrivate && !process.env['SEATRIAL_IMAGES']) return undefined;
  await loadUserImages(engine);
  // An image that came from an archive has its tag, and has lost its digest.
  const tag = reference.replace(/@.*/, '');
  return (await find(engine, reference, 'official')) ?? (tag === reference ? undefined : find(engine, tag, 'official'));
}

/** There is a registry, so this is a failed pull, and no reason to take another image in its place. */
const PASSING_TROUBLE = /toomanyrequests|too many requests|HTTP status: 5\d\d|unexpected EOF|no space left/i;

const failedPulls = new WeakMap<Engine, Map<string, string>>();

/** An image of the engine under its makers' name, pulled if need be. Otherwise, why it cannot be had. */
export async function officialImage(engine: Engine, reference: string): Promise<Image | string> {
  const present = await presentImage(engine, reference);
  if (present !== undefined) return present;
  if (engine.isPrivate) return `the private engine has no registry to pull ${reference} from`;

  // Behind a firewall, each try costs a time-out.
  const failed = failedPulls.get(engine) ?? new Map<string, string>();
  failedPulls.set(engine, failed);
  const failure = failed.get(reference) ?? (await tryDocker(engine, ['pull', '--quiet', reference])).failure;
  if (PASSING_TROUBLE.test(failure)) throw new Error(`${reference} could not be pulled: ${lastLines(failure, 1)}`);
  if (failure !== '') failed.set(reference, failure);
  return (await find(engine, reference, 'official')) ?? `${reference} could not be pulled (${lastLines(failure, 1)})`;
}

/** Why an official image cannot be had, if it cannot. It spares the pull where the registry can simply be asked. */
export async function lackOf(engine: Engine, reference: string): Promise<string | undefined> {
  if (await presentImage(engine, reference)) return undefined;
  const ask = ['manifest', 'inspect', reference];
  if (!engine.isPrivate && (await tryDocker(engine, ask, { timeout: 20_000 })).exitCode === 0) return undefined;
  // The client asked by itself, and the engine may have a mirror or a proxy that the client lacks.
  const image = await officialImage(engine, reference);
  return typeof image === 'string' ? image : undefined;
}

function archiveName(reference: string): string {
  return `${reference.slice(ownRepository.length + 1).replace(':', '-')}.tar`;
}

/** The archive that an assembled image came from, which spares saving it from the engine. */
export function cachedArchive({ reference, origin }: Image): string | undefined {
  const path = cachePath('built', archiveName(reference));
  return origin === 'assembled' && existsSync(path) ? path : undefined;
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
  const archive = await cached(archiveName(reference), engine.signal, async (path, scratch) =>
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

/** Removes seatrial's own images from the user's engine, and returns their names. Pulled images stay. */
export async function removeAssembledImages(): Promise<string[]> {
  const { found } = await findEngine();
  if (found === undefined) return [];
  const references = await dockerLines(found, ['images', '--format', '{{.Repository}}:{{.Tag}}']);
  const ours = references.filter((reference) => reference.startsWith(`${ownRepository}/`));
  if (ours.length > 0) await docker(found, ['rmi', ...ours]);
  return ours;
}
