import type { Choice } from '../config/choice.ts';
import { isExternal, type AnyTarget } from '../config/target.ts';
import { cachePath, withScratch } from '../containers/cache.ts';
import { viewOf, type Engine } from '../containers/engine.ts';
import { loadBundle, writeBundle, type BundleIndex, type BundleItem } from '../containers/images/bundle.ts';
import { imageItems, neededTools, sourcesKey, type Tool } from '../distributions/bundle-items.ts';
import { ImageUnavailable } from '../containers/images/image.ts';
import {
  askedName,
  gatherImages,
  neededReferences,
  pushedNames,
  type Needed,
} from '../distributions/image-inventory.ts';
import { inRegistry, isOwn, qualified } from '../containers/images/references.ts';
import { push, reachRegistry } from '../containers/images/registry.ts';
import { sourcesOf } from '../containers/images/sources.ts';
import { sourceOf } from '../distributions/node-images.ts';
import { printable, printableJson } from '../report/text.ts';
import { choose } from './choose.ts';
import { architectureIn, requireValid, type ImagesOptions } from './images-options.ts';
import { Session } from './session.ts';

/** What is to be listed or moved. */
interface ImageRequest {
  /** For the platform that was asked for. */
  engine: Engine;
  /** Each with the engine as it serves that target. */
  targets: { target: AnyTarget; engine: Engine }[];
  tools: Tool[];
  ownOnly: boolean;
}

async function requestOf(session: Session, choice: Choice, options: ImagesOptions): Promise<ImageRequest> {
  const opened = await session.engine();
  const architecture = architectureIn(options.platform);
  const platform = viewOf(opened, { architecture: architecture ?? opened.architecture });
  const targets: ImageRequest['targets'] = [];
  for (const asked of choice.targets) {
    // A registry that is being filled is not also the source.
    const view = {
      architecture: platform.architecture,
      registry: asked.registry === options.push ? undefined : asked.registry,
    };
    const [engine, target] = [viewOf(opened, view), await session.withSource(asked, view)];
    try {
      if (!isExternal(target)) await sourceOf(sourcesOf(engine), target);
      targets.push({ target, engine });
    } catch (error) {
      if (!(error instanceof ImageUnavailable && choice.optional)) throw error;
      opened.progress.say(`${target.name} is left out: ${error.message}.`);
    }
  }
  if (targets.length === 0) throw new Error('No target has a source on this machine.');
  const served = targets.map(({ target }) => target);
  const tools = neededTools(platform, served, { forLinux: architecture !== undefined });
  return { engine: platform, targets, tools, ownOnly: options.own === true };
}

async function list({ engine: platform, targets, tools, ownOnly }: ImageRequest, json = false): Promise<void> {
  const users = new Map<string, string[]>();
  for (const { target, engine } of targets) {
    for (const reference of new Set((await neededReferences(engine, target)).map(qualified))) {
      if (!ownOnly || isOwn(reference)) users.set(reference, [...(users.get(reference) ?? []), target.name]);
    }
  }
  const rows = [...users].map(([id, names]) => ({ id, targets: names }));
  console.log(json ? printableJson(rows) : rows.map(({ id }) => printable(id)).join('\n'));
  if (!ownOnly && tools.length > 0)
    platform.progress.say(`--save also carries ${tools.map(({ title }) => title).join(', ')}.`);
}

/** Each image once. */
async function gather({ targets, ownOnly }: ImageRequest, { terminal }: Session): Promise<Needed[]> {
  const gathered = new Map<string, Needed>();
  for (const { target, engine } of targets) {
    for (const needed of await gatherImages(engine, target, { progress: terminal.progress(target.name), ownOnly })) {
      gathered.set(askedName(needed.image), needed);
    }
  }
  return [...gathered.values()];
}

async function pushTo(registry: string, request: ImageRequest, session: Session): Promise<void> {
  const { engine, ownOnly } = request;
  await reachRegistry(engine, registry);
  for (const needed of await gather(request, session)) {
    for (const name of await pushedNames(needed, engine.architecture)) {
      if (ownOnly && !isOwn(name)) continue;
      const remote = inRegistry(registry, name);
      await session.terminal.progress().task(`Push ${remote}`, () => push(engine, needed.image.id, remote));
    }
  }
}

function printItems({ items }: BundleIndex, { terminal }: Session): void {
  for (const { size, title } of items) terminal.say(`${String(Math.ceil(size / 1e6)).padStart(6)} MB  ${title}`);
}

async function save(file: string, request: ImageRequest, session: Session): Promise<void> {
  const { engine, tools } = request;
  const { architecture, signal } = engine;
  const progress = session.terminal.progress();
  const gathered = await gather(request, session);
  const index = await withScratch(`save-${engine.runName}`, signal, async (scratch) => {
    const items: BundleItem[] = [];
    for (const tool of tools) items.push({ title: tool.title, ...(await tool.pack(scratch, progress)) });
    return progress.task(`Write ${file}`, async () => {
      for (const { image } of gathered) items.push(await imageItems(engine, image, scratch));
      return writeBundle(file, { architecture, sources: await sourcesKey(architecture) }, items, signal);
    });
  });
  printItems(index, session);
}

async function load(file: string, session: Session): Promise<void> {
  const { terminal, signal } = session;
  const index = await terminal.progress().task(`Read ${file}`, () => loadBundle(file, signal));
  printItems(index, session);
  terminal.say(`Loaded into ${cachePath()}, for linux/${index.architecture}.`);
  if (index.sources !== (await sourcesKey(index.architecture))) {
    terminal.say('Another version of seatrial saved this archive. A run will have to build the images that differ.');
  }
}

export async function images(written: string[], flags: ImagesOptions): Promise<number> {
  const options = { ...flags, push: flags.push?.replace(/\/$/, '') };
  await requireValid(written, options);
  if (options.load !== undefined) {
    await using session = new Session();
    await load(options.load, session);
    return 0;
  }
  const choice = await choose(written, { config: options.config });
  if (options.push === undefined && options.save === undefined) {
    // Scripts read the list, so all else goes to the other stream.
    const say = (line: string): void => console.error(printable(line));
    await using session = new Session({ engineProgress: { task: (_title, work) => work(), say } });
    await list(await requestOf(session, choice, options), options.json);
    return 0;
  }
  await using session = new Session();
  const request = await requestOf(session, choice, options);
  if (options.push !== undefined) await pushTo(options.push, request, session);
  if (options.save !== undefined) await save(options.save, request, session);
  return 0;
}
