import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text as textOf } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar-stream';
import { z } from 'zod';
import { UsageError } from '../../process/usage-error.ts';
import { cachePath, markUsed, withScratch } from '../cache.ts';
import { attempt, lastLines } from '../../process/command.ts';
import { messageOf } from '../../process/errors.ts';
import { digestOf, writeLayer, type Contents } from './archive.ts';

const FORMAT = 1;
const INDEX = 'seatrial.json';
const LARGEST_INDEX = 1 << 20;
const BLOCK = 512;

const itemSchema = z.object({
  /** Its name in the archive and in the cache's built/ folder. It is never a path. */
  name: z.string().regex(/^[a-z][\w.+-]{0,199}$/),
  /** What it is, for the user: an image's name, or a program's. */
  title: z.string().max(500),
  /** A folder travels as a tar file. */
  kind: z.enum(['image', 'program', 'folder']),
  size: z.number().int().nonnegative(),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
});
type Item = z.infer<typeof itemSchema>;

const indexSchema = z.object({
  format: z.literal(FORMAT),
  architecture: z.enum(['amd64', 'arm64']),
  /** Differs between copies of seatrial that would build different images. */
  sources: z.string(),
  items: z.array(itemSchema),
});
export type BundleIndex = z.infer<typeof indexSchema>;

/** A file of this machine that goes into a bundle. */
export type BundleItem = Pick<Item, 'name' | 'title' | 'kind'> & { file: string };

/** Writes the archive of `images --save`: a tar file of an index and its items. It appears whole or not at all. */
export async function writeBundle(
  path: string,
  about: Pick<BundleIndex, 'architecture' | 'sources'>,
  bundleItems: BundleItem[],
  signal?: AbortSignal,
): Promise<BundleIndex> {
  const items: Item[] = [];
  const contents: Contents = {};
  for (const { file, ...item } of bundleItems) {
    signal?.throwIfAborted();
    items.push({ ...item, size: (await stat(file)).size, sha256: await digestOf(file) });
    contents[item.name] = { file };
  }
  const index = indexSchema.parse({ format: FORMAT, ...about, items });
  const partial = `${path}.${process.pid}.partial`;
  try {
    await writeLayer(partial, { [INDEX]: { text: JSON.stringify(index) }, ...contents }, signal);
    await rename(partial, path);
  } catch (cause) {
    throw new Error(`${path} was not written: ${messageOf(cause)}`, { cause });
  } finally {
    await rm(partial, { force: true });
  }
  return index;
}

/** What is wrong with an archive, as the rest of a sentence that starts with its name. */
class InvalidBundle extends Error {}

const foreign = 'was not written by `seatrial images --save`.';

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidBundle(foreign);
  }
}

/** The index tells how long the archive must be, so a cut one is refused before its gigabytes are read. */
function parseIndex(text: string, archiveSize: number): BundleIndex {
  const json = parseJson(text);
  const format = z.object({ format: z.number() }).safeParse(json).data?.format ?? FORMAT;
  if (format > FORMAT)
    throw new InvalidBundle(`has format ${format}, and this seatrial reads ${FORMAT}. Use a newer one.`);
  const { data: index } = indexSchema.safeParse(json);
  if (index === undefined) throw new InvalidBundle('has an index that is not valid.');
  const sizes = [Buffer.byteLength(text), ...index.items.map(({ size }) => size)];
  const least = sizes.reduce((sum, size) => sum + BLOCK + Math.ceil(size / BLOCK) * BLOCK, 2 * BLOCK);
  if (archiveSize < least) throw new InvalidBundle(`is cut short: it has ${archiveSize} of at least ${least} bytes.`);
  return index;
}

/** Copies each item to `into`, under the name that the index gives it. No name in the tar file itself becomes a path. */
async function readItems(path: string, into: string, signal: AbortSignal | undefined): Promise<BundleIndex> {
  const { size: archiveSize } = await stat(path);
  const entries = extract();
  // Its failure reaches the loop below, through `entries`.
  const reading = pipeline(createReadStream(path, { highWaterMark: 1 << 20 }), entries, { signal }).catch(() => {});
  let index: BundleIndex | undefined;
  let count = 0;
  try {
    for await (const entry of entries) {
      const { name, type, size } = entry.header;
      if (index === undefined) {
        if (name !== INDEX || type !== 'file' || size > LARGEST_INDEX) throw new InvalidBundle(foreign);
        index = parseIndex(await textOf(entry), archiveSize);
        continue;
      }
      const item = index.items[count++];
      if (item?.name !== name || item.size !== size || type !== 'file') {
        throw new InvalidBundle(`holds ${JSON.stringify(name)}, which its index does not list.`);
      }
      const file = join(into, item.name);
      await pipeline(Readable.from(entry), createWriteStream(file, { mode: item.kind === 'program' ? 0o755 : 0o644 }));
      if ((await digestOf(file)) !== item.sha256)
        throw new InvalidBundle(`is damaged: ${item.title} has the wrong checksum.`);
    }
  } catch (error) {
    signal?.throwIfAborted();
    // A failed system call, such as a write to a full disk, is no fault of the archive.
    if (error instanceof InvalidBundle || (error instanceof Error && 'syscall' in error)) throw error;
    throw new InvalidBundle(index === undefined ? foreign : `is damaged: ${messageOf(error)}`);
  } finally {
    entries.destroy();
    await reading;
  }
  if (index === undefined) throw new InvalidBundle(foreign);
  if (count < index.items.length) throw new InvalidBundle(`is damaged: it lacks ${index.items[count]?.title}.`);
  return index;
}

/** Into an empty folder, tar writes nothing by way of `..`, an absolute name or a link that leads out. */
async function unpackFolder(file: string, { title }: Item, signal: AbortSignal | undefined): Promise<void> {
  const packed = `${file}~`;
  await rename(file, packed);
  await mkdir(file);
  const args = ['--extract', '--no-same-owner', '--file', packed, '--directory', file];
  const { failure, stderr } = await attempt('tar', args, { signal, env: { TAR_OPTIONS: undefined, LC_ALL: 'C' } });
  if (failure === '') return;
  if (stderr === '' || /No space left|quota exceeded/.test(stderr)) throw new Error(failure);
  throw new InvalidBundle(`is damaged: ${title} cannot be unpacked (${lastLines(stderr, 2)}).`);
}

/** Puts an archive's items into the cache, after all have been checked. It needs no engine. */
export async function loadBundle(path: string, signal?: AbortSignal): Promise<BundleIndex> {
  const found = await stat(path).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  if (!found.isFile()) throw new UsageError(`${path} is not a file.`);
  try {
    return await withScratch('load', signal, async (scratch) => {
      const index = await readItems(path, scratch, signal);
      // A folder is named by a hash of its content, and a running engine may stand on the one that is there.
      const items = index.items.filter(({ kind, name }) => kind !== 'folder' || !existsSync(cachePath('built', name)));
      for (const item of items) if (item.kind === 'folder') await unpackFolder(join(scratch, item.name), item, signal);
      for (const { name } of items) await rename(join(scratch, name), cachePath('built', name));
      for (const { name } of index.items) markUsed(name);
      return index;
    });
  } catch (error) {
    throw error instanceof InvalidBundle ? new UsageError(`${path} ${error.message}`) : error;
  }
}
