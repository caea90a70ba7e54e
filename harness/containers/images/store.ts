import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../../process/usage-error.ts';
import { cached, contentKey, markUsed } from '../cache.ts';
import { docker, type EngineAddress, type Reachable } from '../client.ts';
import type { Engine } from '../engine.ts';
import { messageOf } from '../../process/errors.ts';
import type { Architecture } from '../info.ts';
import { writeImages, type ImageDefinition } from './archive.ts';
import { inspectImage, tagImage } from './engine-images.ts';
import type { Image } from './image.ts';
import { inRegistry, isOwn, ownArchiveName, ownReference, qualified, withoutDigest } from './references.ts';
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
  const said = await docker(engine, ['load', '--quiet'], { inputFile: archive });
  const loaded = [...said.matchAll(/^Loaded image(?: ID|\(s\))?: (\S+)/gm)].flatMap(([, names = '']) =>
    names.split(','),
  );
  if (loaded.length === 0) throw new Error(`The engine loaded no image from ${archive}: ${said}`);
  return loaded;
}

/** Writes images of the engine to one archive, as `docker save` does. */
export async function saveImages(engine: Reachable, images: Pick<Image, 'reference'>[], path: string): Promise<void> {
  const several = engine.address.client === 'podman' ? ['--multi-image-archive'] : [];
  await docker(engine, ['save', ...several, ...images.map(({ reference }) => reference)], { outputFile: path });
}

const answers = new WeakMap<EngineAddress, Map<string, Promise<string | undefined>>>();

/** Does `work` once in a run, however many targets ask. One target's failure is not handed to the next. */
export function once(
  engine: Engine,
  what: string,
  work: () => Promise<string | undefined>,
): Promise<string | undefined> {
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

/** Loads an image that the cache holds. Its archive need not name it. */
async function fromCache(engine: Engine, reference: string, origin: Image['origin']): Promise<Image | undefined> {
  const archive = markUsed(archiveName(reference, engine.architecture));
  if (archive === undefined) return undefined;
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
export function withoutRegistry(engine: Pick<Engine, 'isPrivate'>, reference: string): string | undefined {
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

/** The archive that an assembled image came from, which spares saving it from the engine. */
export function cachedArchive({ reference }: Image): string | undefined {
  return isOwn(reference) ? markUsed(ownArchiveName(reference)) : undefined;
}

/** Pulls one of seatrial's own images, and gives it its own name. Returns that name, if the registry has it. */
function pullOwn(engine: Engine, registry: string, reference: string): Promise<string | undefined> {
  const remote = inRegistry(registry, reference);
  return once(engine, remote, async () => ((await pullAs(engine, remote, reference)) ? reference : undefined));
}

/** $SEATRIAL_PREBUILT only saves a build, so a failed pull is reported and the run goes on. */
async function pullPrebuilt(engine: Engine, reference: string): Promise<string | undefined> {
  const registry = process.env['SEATRIAL_PREBUILT'];
  if (!registry) return undefined;
  return once(engine, `prebuilt ${reference}`, () =>
    pullOwn(engine, registry, reference).catch((error: unknown) => {
      engine.signal?.throwIfAborted();
      engine.progress.say(
        `${reference} could not be pulled from SEATRIAL_PREBUILT, so it will be built: ${messageOf(error)}`,
      );
      return undefined;
    }),
  );
}

/** One of seatrial's own images, if it takes no build: from the engine, the cache or a registry. */
export async function readyImage(engine: Engine, reference: string): Promise<Image | undefined> {
  markUsed(ownArchiveName(reference));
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
  const reference = ownReference(name, tag);
  const ready = await readyImage(engine, reference);
  if (ready !== undefined) return ready;
  const archive = await cached(ownArchiveName(reference), engine.signal, async (path, scratch) =>
    writeImages(path, [{ reference, ...(await define(scratch)) }], engine),
  );
  const loaded = await fromCache(engine, reference, 'assembled');
  if (loaded === undefined) throw new Error(`The engine did not load ${reference} from ${archive}.`);
  return loaded;
}
