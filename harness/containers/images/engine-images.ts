import { callEngine, ifAbsent } from '../api.ts';
import type { EngineAddress, Reachable } from '../client.ts';
import { isOwn, ownArchiveName } from './references.ts';

interface ImageFacts {
  id: string;
  architecture: string;
}

/** Undefined if the engine has no image of this name or id. */
export async function inspectImage(engine: Reachable, name: string): Promise<ImageFacts | undefined> {
  const found = await callEngine(engine, `inspect the image ${name}`, (api) =>
    api.getImage(name).inspect().catch(ifAbsent),
  );
  return found && { id: found.Id, architecture: found.Architecture };
}

export async function requireImage(engine: Reachable, name: string): Promise<ImageFacts> {
  const found = await inspectImage(engine, name);
  if (found === undefined) throw new Error(`The engine has no image ${name}.`);
  return found;
}

/** The id of each image that has a name, by that name. */
export async function imageIds(engine: Reachable): Promise<Map<string, string>> {
  const images = await callEngine(engine, 'list the images', (api) => api.listImages());
  return new Map(images.flatMap(({ RepoTags, Id }) => (RepoTags ?? []).map((name) => [name, Id] as const)));
}

export async function tagImage(engine: Reachable, name: string, reference: string): Promise<undefined> {
  const [, repo = reference, tag] = /^(.*):([^/:]+)$/.exec(reference) ?? [];
  await callEngine(engine, `tag ${name} as ${reference}`, (api) =>
    api.getImage(name).tag({ repo, tag: tag ?? 'latest' }),
  );
}

/** Takes the name away. The image goes with its last one. */
export async function removeImage(engine: Reachable, name: string): Promise<void> {
  await callEngine(engine, `remove the image ${name}`, (api) => api.getImage(name).remove());
}

/** Removes seatrial's own images whose archive's name is unwanted, and returns their names. Pulled images stay. */
export async function removeOwnImages(
  address: EngineAddress,
  isUnwanted: (archive: string) => boolean,
): Promise<string[]> {
  const ours = [...(await imageIds({ address })).keys()].filter(isOwn);
  const unwanted = ours.filter((reference) => isUnwanted(ownArchiveName(reference)));
  for (const reference of unwanted) await removeImage({ address }, reference);
  return unwanted;
}
