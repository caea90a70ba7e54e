import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { fixturePath } from '../../process/fixture-path.ts';

/** The text of each file under `directory` that is wanted, by its relative path, in a fixed order. */
export async function readSources(directory: string, wanted: (path: string) => boolean): Promise<[string, string][]> {
  const paths = (await readdir(directory, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)))
    .filter(wanted)
    .sort();
  return Promise.all(paths.map(async (path) => [path, await readFile(join(directory, path), 'utf8')]));
}

/** What seatrial adds to a node's file system, by path: fixtures/images/<distribution> mirrors the node's root. */
export async function nodeScripts(distribution: string): Promise<Record<string, { text: string }>> {
  const own = await readSources(fixturePath('images', distribution), () => true);
  return {
    'seatrial/node.sh': { text: await readFile(fixturePath('images', 'node.sh'), 'utf8') },
    ...Object.fromEntries(own.map(([path, text]) => [path, { text }])),
  };
}
