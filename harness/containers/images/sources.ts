import { existsSync } from 'node:fs';
import { z } from 'zod';
import { output } from '../../process/command.ts';
import { cachePath } from '../cache.ts';
import type { EngineAddress } from '../client.ts';
import type { Engine } from '../engine.ts';
import type { Architecture } from '../info.ts';
import { inspectImage } from './engine-images.ts';
import { inRegistry, isOwn, partsOf, qualified, withoutDigest } from './references.ts';
import { Repository } from './registry-client.ts';
import { archiveName, givenArchives, officialImage, once, readyImage, withoutRegistry } from './store.ts';

/** Where images can be had from, for deciding what a run will use before anything is built. */
export interface ImageSources {
  architecture: Architecture;
  /** Why an image cannot be had without building it, if it cannot. */
  lackOf(name: string): Promise<string | undefined>;
}

/** An engine, or with no address the private one, which need not run. */
type Host = Pick<Engine, 'architecture' | 'isPrivate' | 'registry' | 'signal'> & { address?: EngineAddress };

const manifestSchema = z.array(z.object({ RepoTags: z.array(z.string()).nullish() }));

async function namesIn(archive: string): Promise<string[]> {
  const manifest = await output('tar', ['--extract', '--to-stdout', '--file', archive, 'manifest.json']);
  return manifestSchema.parse(JSON.parse(manifest)).flatMap(({ RepoTags }) => (RepoTags ?? []).map(qualified));
}

/** Whether it is in the cache, in the user's engine or in $SEATRIAL_IMAGES. */
async function isOnThisMachine(
  { architecture, address, isPrivate, signal }: Host,
  reference: string,
): Promise<boolean> {
  const tag = withoutDigest(reference);
  if (existsSync(cachePath('built', archiveName(tag, architecture)))) return true;
  for (const name of isPrivate ? [] : new Set([reference, tag])) {
    if (address && (await inspectImage({ address, signal }, name))?.architecture === architecture) return true;
  }
  return (await Promise.all((await givenArchives()).map(namesIn))).flat().includes(tag);
}

async function isInRegistry({ signal }: Host, reference: string): Promise<boolean> {
  return (await new Repository(reference, signal).digestOf(partsOf(reference).tag)) !== undefined;
}

/** For a run. It spares the pull where the makers' registry can simply be asked. */
export async function lackOf(engine: Engine, name: string): Promise<string | undefined> {
  const reference = qualified(name);
  if (await isOnThisMachine(engine, reference)) return undefined;
  if (isOwn(reference)) return (await readyImage(engine, reference)) ? undefined : `${reference} has not been built`;
  if (engine.registry === undefined && withoutRegistry(engine, reference) === undefined) {
    const ask = async (): Promise<string | undefined> =>
      (await isInRegistry(engine, reference).catch(() => false)) ? reference : undefined;
    if (await once(engine, `ask for ${reference}`, ask)) return undefined;
  }
  // The engine may have a mirror, a proxy or an authority that this process lacks.
  const image = await officialImage(engine, reference);
  return typeof image === 'string' ? image : undefined;
}

export function sourcesOf(engine: Engine): ImageSources {
  return { architecture: engine.architecture, lackOf: (name) => lackOf(engine, name) };
}

/** These only look: nothing is pulled or loaded. A registry's trouble is thrown. */
export function sourcesWithoutPulling(host: Host): ImageSources {
  async function lackWithoutPulling(name: string): Promise<string | undefined> {
    const reference = qualified(name);
    if (await isOnThisMachine(host, reference)) return undefined;
    if (!isOwn(reference)) {
      const unasked = withoutRegistry(host, reference);
      return unasked ?? ((await isInRegistry(host, reference)) ? undefined : `there is no image ${reference}`);
    }
    const prebuilt = process.env['SEATRIAL_PREBUILT'];
    const isPrebuilt = prebuilt && (await isInRegistry(host, inRegistry(prebuilt, reference)));
    return isPrebuilt ? undefined : `${reference} has not been built`;
  }
  return { architecture: host.architecture, lackOf: lackWithoutPulling };
}
