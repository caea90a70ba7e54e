import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract, pack, type Pack } from 'tar-stream';
import type { Architecture } from '../info.ts';

/** By path, without a leading slash: a file to copy, or the text of one. */
export type Contents = Record<string, { file: string } | { text: string }>;

export interface ImageDefinition {
  reference: string;
  /** Paths of tar files, lowest first. */
  layers: string[];
  entrypoint?: string[];
  /** `NAME=value` */
  environment?: string[];
  volumes?: string[];
  /** Fields of an image's configuration, which stand before those above. */
  config?: object;
}

// A fixed time gives the same image id to the same content.
const mtime = new Date(0);
const large = { highWaterMark: 1 << 20 };

async function writeTar(
  path: string,
  signal: AbortSignal | undefined,
  fill: (tar: Pack) => Promise<void>,
): Promise<void> {
  const tar = pack();
  await Promise.all([pipeline(tar, createWriteStream(path), { signal }), fill(tar).then(() => tar.finalize())]);
}

/** Everything in it belongs to root, and anyone may read and run it. */
export async function writeLayer(path: string, contents: Contents, signal?: AbortSignal): Promise<string> {
  await writeTar(path, signal, async (tar) => {
    const folders = new Set<string>();
    for (const name of Object.keys(contents)) {
      for (let folder = posix.dirname(name); folder !== '.'; folder = posix.dirname(folder)) folders.add(folder);
    }
    for (const name of [...folders].sort()) tar.entry({ name: `${name}/`, type: 'directory', mode: 0o755, mtime });
    for (const [name, source] of Object.entries(contents)) {
      const header = { name, mode: 0o755, mtime };
      if ('text' in source) {
        tar.entry(header, source.text);
      } else {
        const { size } = await stat(source.file);
        await pipeline(createReadStream(source.file, large), tar.entry({ ...header, size }));
      }
    }
  });
  return path;
}

/** Copies the folders of a layer, and those of its other entries whose paths match. */
export async function writePartOfLayer(
  path: string,
  layer: string,
  wanted: RegExp,
  signal?: AbortSignal,
): Promise<string> {
  await writeTar(path, signal, async (tar) => {
    const entries = extract();
    const copy = async (): Promise<void> => {
      for await (const entry of entries) {
        const { header } = entry;
        const keep = header.type === 'directory' || wanted.test(posix.normalize(header.name));
        if (keep && header.type === 'file') {
          await pipeline(entry, tar.entry(header));
        } else {
          if (keep) tar.entry(header);
          entry.resume();
        }
      }
    };
    await Promise.all([pipeline(createReadStream(layer, large), entries), copy()]);
  });
  return path;
}

export async function digestOf(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path, large), hash);
  return hash.digest('hex');
}

/**
 * Writes images as `docker save` does, which Docker, Podman and containerd all load. So no builder is needed, and
 * what is in the cache serves any engine.
 */
export async function writeImages(
  path: string,
  images: ImageDefinition[],
  { architecture, signal }: { architecture: Architecture; signal?: AbortSignal },
): Promise<string> {
  const contents: Contents = {};
  const digests = new Map<string, string>();
  for (const file of new Set(images.flatMap(({ layers }) => layers))) {
    digests.set(file, await digestOf(file));
    contents[`${digests.get(file)}.tar`] = { file };
  }
  const manifest = images.map(({ reference, layers, entrypoint, environment = [], volumes = [], config }) => {
    const text = JSON.stringify({
      architecture,
      os: 'linux',
      created: mtime.toISOString(),
      config: {
        Env: ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', ...environment],
        Entrypoint: entrypoint,
        Volumes: Object.fromEntries(volumes.map((volume) => [volume, {}])),
        ...config,
      },
      rootfs: { type: 'layers', diff_ids: layers.map((file) => `sha256:${digests.get(file)}`) },
    });
    const name = `${createHash('sha256').update(text).digest('hex')}.json`;
    contents[name] = { text };
    return { Config: name, RepoTags: [reference], Layers: layers.map((file) => `${digests.get(file)}.tar`) };
  });
  return writeLayer(path, { ...contents, 'manifest.json': { text: JSON.stringify(manifest) } }, signal);
}
