import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { UsageError } from '../process/usage-error.ts';
import { readDocument, unreadable } from './document.ts';
import type { Missing } from './matrix.ts';
import { type Results, resultsSchema } from './results.ts';
import { JUNIT, FILE_LIST, RESULTS } from './target-folder.ts';
import { oneLine } from './text.ts';

/** How far below a given folder results are looked for: enough for downloaded artifacts. */
const SEARCH_DEPTH = 5;

function missingAt(path: string, what: string): Missing {
  const name = basename(basename(path) === RESULTS ? dirname(resolve(path)) : resolve(path));
  return { name, reason: `${path} ${what}.` };
}

/** The paths of the results under a folder, and the target folders that have none. */
async function search(folder: string, depth: number): Promise<(string | Missing)[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: Error) => {
    throw unreadable(folder, 'results', error.message);
  });
  const names = entries.map(({ name }) => name);
  if (names.includes(RESULTS)) return [join(folder, RESULTS)];
  if (names.length === 0 || names.includes(FILE_LIST)) return [missingAt(folder, `has no ${RESULTS}`)];
  const found: (string | Missing)[] = [];
  for (const entry of depth < SEARCH_DEPTH ? entries : []) {
    if (!entry.isDirectory() || entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    found.push(...(await search(join(folder, entry.name), depth + 1)));
  }
  const expected = depth === 0 || names.includes(JUNIT);
  return expected && !found.some((item) => typeof item === 'string') ? [missingAt(folder, `has no ${RESULTS}`)] : found;
}

async function locate(path: string): Promise<(string | Missing)[]> {
  if (!existsSync(path)) return [missingAt(path, 'does not exist')];
  return (await stat(path)).isDirectory() ? search(path, 0) : [path];
}

/** Reads the results in these files and folders, each once, and lists the places that should have some and do not. */
export async function gatherResults(paths: string[]): Promise<{ results: Results[]; missing: Missing[] }> {
  const results = new Map<string, Results>();
  const missing = new Map<string, Missing>();
  for (const path of paths) {
    for (const found of await locate(path)) {
      if (typeof found !== 'string') {
        missing.set(found.reason, found);
        continue;
      }
      const read = await readDocument(found, 'results', resultsSchema);
      results.set(await realpath(found), read);
    }
  }
  return { results: [...results.values()], missing: [...missing.values()] };
}

export function noResults(missing: Missing[]): UsageError {
  return new UsageError(`No results: ${oneLine(missing.map(({ reason }) => reason).join(' '), 4096)}`);
}

/** Like `gatherResults`, but missing results are a usage error. */
export async function readResults(paths: string[]): Promise<Results[]> {
  const { results, missing } = await gatherResults(paths);
  if (missing.length > 0) throw noResults(missing);
  return results;
}
