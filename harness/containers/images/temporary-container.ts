import { randomBytes } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar-stream';
import { docker } from '../client.ts';
import { Container } from '../container.ts';
import type { Engine } from '../engine.ts';
import { writeLayer, type Contents } from './archive.ts';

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

/** Copies a program to `file`, through links. It comes as a stream, since the engine's client may have no right to the path. */
export async function copyOutOf(engine: Engine, container: string, path: string, file: string): Promise<void> {
  const entries = extract();
  // Its failure reaches the loop below, through `entries`.
  void pipeline(await new Container(engine, container).archiveOf(path), entries).catch(() => {});
  for await (const entry of entries) {
    const { type, linkname } = entry.header;
    if (type === 'file') return await pipeline(entry, createWriteStream(file, { mode: 0o755 }));
    if (linkname) return copyOutOf(engine, container, posix.resolve(posix.dirname(path), linkname), file);
    break;
  }
  throw new Error(`${path} is no file.`);
}
