import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../../process/usage-error.ts';
import { cached, cachePath, contentKey } from '../cache.ts';
import { docker, tryDocker, type EngineAddress, type Reachable } from '../client.ts';
import { Container } from '../container.ts';
import { findEngine } from '../discovery.ts';
import type { Engine } from '../engine.ts';
import { messageOf } from '../../process/errors.ts';
import type { Architecture } from '../info.ts';
import { writeImages, writeLayer, type Contents, type ImageDefinition } from './archive.ts';
import { imageIds, inspectImage, removeImage, tagImage } from './engine-images.ts';
import type { Image } from './image.ts';
import { inRegistry, isOwn, ownReference, ownRepository, qualified, withoutDigest } from './references.ts';
import { pullAs, pullIfThere, pullOfficial } from './registry.ts';

/** The image of this name in the engine, if it is for the wanted architecture. Nothing is pulled. */
export async function findImage(
  engine: Engine,
  reference: string,
  origin: Image['origin'],
): Promise<Image | undefined> {
  const found = await inspectImage(engine, reference);
  return found?.architecture === engine.architecture ? { reference, id: found.id, origin } : undefined;
}

/** Returns the name, or else the id, of each image that was in the archive. */
export async function loadArchive(engine: Reachable, archive: string): Promise<string[]> {
  const said = await docker(engine, ['load', '--quiet', '--input', archive]);
  const loaded = [...said.matchAll(/^Loaded image(?: ID|\(s\))?: (\S+)/gm)].flatMap(([, names = '']) =>
    names.split(','),
  );
  if (loaded.length === 0) throw new Error(`The engine loaded no image from ${archive}: ${said}`);
  return loaded;
}

/** Writes images of the engine to one archive, as `docker save` does. */
export async function saveImages(engine: Reachable, images: Pick<Image, 'reference'>[], path: string): Promise<void> {
  const several = engine.address.client === 'podman' ? ['--multi-image-archive'] : [];
  await docker(engine, ['save', ...several, '--output', path, ...images.map(({ reference }) => reference)]);
}

const answers = new WeakMap<EngineAddress, Map<string, Promise<string | undefined>>>();

/** Does `work` once in a run, however many targets ask. One target's failure is not handed to the next. */
function once(engine: Engine, what: string, work: () => Promise<string | undefined>): Promise<string | undefined> {
  const known = answers.get(engine.address) ?? new Map<string, Promise<string | undefined>>();
  const answer = known.get(what)?.catch(work) ?? work();
  answers.set(engine.address, known.set(what, answer));
  return answer;
}

/** The archives in $SEATRIAL_IMAGES. */
export async function givenArchives(): Promise<string[]> {
  const folder = process.env['SEATRIAL_IMAGES'];
  if (!folder) return [];
  const names = await readdir(folder).catch((error: unknown) => {
    throw new UsageError(`SEATRIAL_IMAGES must name a folder of image archives: ${messageOf(error)}`);
  });
  return names
    .filter((name) => name.endsWith('.tar'))
    .sort()
    .map((name) => join(folder, name));
}

async function loadGivenArchives(engine: Engine): Promise<undefined> {
  for (const archive of await givenArchives()) await loadArchive(engine, archive);
}

/** The name of an image's archive in the cache. Only `images --load` puts one there that is not seatrial's own. */
export function archiveName(reference: string, architecture: Architecture): string {
  if (isOwn(reference)) return ownArchiveName(reference);
  return `image-${contentKey(qualified(withoutDigest(reference)), architecture)}.tar`;
}

function ownArchiveName(reference: string): string {
  return `${reference.slice(ownRepository.length + 1).replace(':', '-')}.tar`;
}

/** Loads an image that the cache holds. Its archive need not name it. */
async function fromCache(engine: Engine, reference: string, origin: Image['origin']): Promise<Image | undefined> {
  const archive = cachePath('built', archiveName(reference, engine.architecture));
  if (!existsSync(archive)) return undefined;
  await once(engine, archive, async () => {
    const [loaded = ''] = await engine.progress.task(`Load ${reference} into the engine`, () =>
      loadArchive(engine, archive),
    );
    return tagImage(engine, loaded, reference);
  });
  return findImage(engine, reference, origin);
}

/** An image that takes no pull: it is in the engine, in $SEATRIAL_IMAGES, or came by `images --load`. */
export async function presentImage(engine: Engine, reference: string): Promise<Image | undefined> {
  const folder = process.env['SEATRIAL_IMAGES'];
  if (folder) await once(engine, folder, () => loadGivenArchives(engine));
  // An image that came from an archive has its tag, and has lost its digest.
  const tag = withoutDigest(reference);
  // The private engine's store outlives a run. What an earlier run was given must not decide this one.
  for (const name of engine.isPrivate && !folder ? [] : new Set([reference, tag])) {
    const image = await findImage(engine, name, 'official');
    if (image !== undefined) return image;
  }
  return fromCache(engine, tag, 'official');
}

async function pulled(engine: Engine, reference: string, origin: Image['origin']): Promise<Image> {
  const image = await findImage(engine, reference, origin);
  if (image === undefined) throw new Error(`${reference} was pulled, but it is not for linux/${engine.architecture}.`);
  return image;
}

async function fromMirror(engine: Engine, registry: string, reference: string): Promise<Image | string> {
  // A true mirror keeps the digest. A push from an engine keeps only the tag.
  const names = [...new Set([reference, withoutDigest(reference)])].map((name) => inRegistry(registry, name));
  const name = await once(engine, `${names.join()} ${engine.architecture}`, async () => {
    for (const each of names) if (await pullIfThere(engine, each)) return each;
    return undefined;
  });
  if (name === undefined) return `the registry has no ${names.at(-1)}`;
  return { ...(await pulled(engine, name, 'official')), mirrorOf: reference };
}

/** Why the makers' registries are not asked for `reference`, if they are not. */
function withoutRegistry(engine: Engine, reference: string): string | undefined {
  if (engine.isPrivate) return `the private engine has no registry to pull ${reference} from`;
  const isOffline = !['', '0', 'false'].includes(process.env['SEATRIAL_OFFLINE'] ?? '');
  return isOffline ? `${reference} is not pulled, because SEATRIAL_OFFLINE is set` : undefined;
}

/**
 * An image of the engine under its makers' name or a mirror's, pulled if need be. Where there is no registry or no such
 * image, the reason, and another image may stand in. Any other failure throws: it must not change what is tested.
 */
export async function officialImage(engine: Engine, name: string): Promise<Image | string> {
  const reference = qualified(name);
  const present = await presentImage(engine, reference);
  if (present !== undefined) return present;
  if (engine.registry !== undefined) return fromMirror(engine, engine.registry, reference);
  const unasked = withoutRegistry(engine, reference);
  if (unasked !== undefined) return unasked;
  const failure = await once(engine, `${reference} ${engine.architecture}`, () => pullOfficial(engine, reference));
  return failure === undefined
    ? pulled(engine, reference, 'official')
    : `${reference} could not be pulled (${failure})`;
}

/** Why an official image cannot be had, if it cannot. It spares the pull where the registry can simply be asked. */
export async function lackOf(engine: Engine, name: string): Promise<string | undefined> {
  const reference = qualified(name);
  if (engine.registry === undefined && withoutRegistry(engine, reference) === undefined) {
    if (await presentImage(engine, reference)) return undefined;
    const { exitCode } = await tryDocker(engine, ['manifest', 'inspect', reference], { limit: 'engineRequest' });
    if (exitCode === 0) return undefined;
  }
  // The client asked by itself, and the engine may have a mirror or a proxy that the client lacks.
  const image = await officialImage(engine, reference);
  return typeof image === 'string' ? image : undefined;
}

/** The archive that an assembled image came from, which spares saving it from the engine. */
export function cachedArchive({ reference }: Image): string | undefined {
  const path = cachePath('built', ownArchiveName(reference));
  return isOwn(reference) && existsSync(path) ? path : undefined;
}

/** Pulls one of seatrial's own images, and gives it its own name. Returns that name, if the registry has it. */
function pullOwn(engine: Engine, registry: string, reference: string): Promise<string | undefined> {
  const remote = inRegistry(registry, reference);
  return once(engine, remote, async () => ((await pullAs(engine, remote, reference)) ? reference : undefined));
}

/** $SEATRIAL_PREBUILT only spares a build, so its trouble is told and ends nothing. */
async function pullPrebuilt(engine: Engine, reference: string): Promise<string | undefined> {
  const registry = process.env['SEATRIAL_PREBUILT'];
  if (!registry) return undefined;
  return once(engine, `prebuilt ${reference}`, () =>
    pullOwn(engine, registry, reference).catch((error: unknown) => {
      engine.signal?.throwIfAborted();
      engine.progress.say(`SEATRIAL_PREBUILT does not spare a build: ${messageOf(error)}`);
      return undefined;
    }),
  );
}

/** One of seatrial's own images, if it takes no build: from the engine, the cache or a registry. */
export async function readyImage(engine: Engine, name: string, tag: string): Promise<Image | undefined> {
  const reference = ownReference(name, tag);
  const here = (await findImage(engine, reference, 'assembled')) ?? (await fromCache(engine, reference, 'assembled'));
  if (here !== undefined) return here;
  const got =
    (engine.registry && (await pullOwn(engine, engine.registry, reference))) ?? (await pullPrebuilt(engine, reference));
  return got === undefined ? undefined : pulled(engine, reference, 'assembled');
}

/** One of seatrial's own images: a ready one, or else as `define` says. */
export async function assembledImage(
  engine: Engine,
  name: string,
  tag: string,
  define: (scratch: string) => Promise<Omit<ImageDefinition, 'reference'>>,
): Promise<Image> {
  const ready = await readyImage(engine, name, tag);
  if (ready !== undefined) return ready;
  const reference = ownReference(name, tag);
  const archive = await cached(ownArchiveName(reference), engine.signal, async (path, scratch) =>
    writeImages(path, [{ reference, ...(await define(scratch)) }], engine),
  );
  const loaded = await fromCache(engine, reference, 'assembled');
  if (loaded === undefined) throw new Error(`The engine did not load ${reference} from ${archive}.`);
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
    await new Container({ address: engine.address }, container).remove().catch(() => {});
  }
}

/** By way of a layer, which sets their mode: a program that comes from a CI artifact has lost it. */
export async function copyInto(engine: Engine, container: string, contents: Contents): Promise<void> {
  const inputFile = await writeLayer(join(engine.workDirectory, container), contents, engine.signal);
  await docker(engine, ['cp', '-', `${container}:/`], { inputFile }).finally(() => rm(inputFile));
}

/** Removes seatrial's own images from the user's engine, and returns their names. Pulled images stay. */
export async function removeAssembledImages(): Promise<string[]> {
  const { found: address } = await findEngine();
  if (address === undefined) return [];
  const ours = [...(await imageIds({ address })).keys()].filter(isOwn);
  for (const reference of ours) await removeImage({ address }, reference);
  return ours;
}
