import { createReadStream, existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { UsageError } from '../config/usage-error.ts';
import { refusal, serialize } from './document.ts';
import { makeOutputFolder, readDocument, writeWhole } from './files.ts';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix, type Matrix, type Missing } from './matrix.ts';
import { type Results, resultsSchema } from './results.ts';
import { EVIDENCE, folderOf, JUNIT, LEDGER, replaceRun, RESULTS, setAside } from './target-folder.ts';
import { oneLine } from './text.ts';

export { folderOf };

/** How far below a given folder results are looked for: enough for downloaded artifacts. */
const SEARCH_DEPTH = 5;

/** Copies the regular files under `source` to `<staged>/<relative>`, and lists them. */
async function stageEvidence(source: string, staged: string, relative: string): Promise<string[]> {
  const files: string[] = [];
  await mkdir(join(staged, relative));
  for (const entry of await readdir(source, { withFileTypes: true })) {
    const [from, to] = [join(source, entry.name), `${relative}/${entry.name}`];
    if (entry.isDirectory()) files.push(...(await stageEvidence(from, staged, to)));
    if (!entry.isFile()) continue;
    await copyFile(from, join(staged, to));
    files.push(to);
  }
  return files;
}

/** Points each check at its evidence folder, if it has one. */
function withEvidence(results: Results, files: string[]): Results {
  const checks = results.checks.map((check) => {
    const folder = `${EVIDENCE}/${check.id}`;
    return { ...check, evidence: files.some((file) => file.startsWith(`${folder}/`)) ? folder : undefined };
  });
  return { ...results, checks };
}

/** Writes one target's folder, whole or not at all. `evidenceDirectory` is removed once its files are in place. */
export async function writeResults(outDirectory: string, results: Results, evidenceDirectory?: string): Promise<void> {
  // Loaded here so that the commands that only read results start sooner.
  const [{ junit }, { lock }] = await Promise.all([import('./junit.ts'), import('proper-lockfile')]);
  const name = folderOf(results.target.name);
  await makeOutputFolder(outDirectory);
  const staged = await mkdtemp(join(outDirectory, '.seatrial-'));
  try {
    const hasEvidence = evidenceDirectory !== undefined && existsSync(evidenceDirectory);
    const files = hasEvidence ? await stageEvidence(evidenceDirectory, staged, EVIDENCE) : [];
    const stored = withEvidence(results, files);
    await writeFile(join(staged, RESULTS), serialize(stored));
    await writeFile(join(staged, JUNIT), junit(stored));
    // Two runs may finish the same target at once. The retries outlast the lock of one that was killed.
    const retries = { retries: 150, factor: 1, minTimeout: 100 };
    const release = await lock(join(outDirectory, `.${name}`), { realpath: false, retries });
    try {
      replaceRun(join(outDirectory, name), staged, files);
    } finally {
      await release();
    }
    if (hasEvidence) await rm(evidenceDirectory, { recursive: true });
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}

/** Each with the way in which ours begins: a matrix.json may well be the user's own. */
const matrixFiles = [
  { name: 'matrix.md', render: matrixMarkdown, opening: /^# seatrial: / },
  { name: 'matrix.json', render: serialize, opening: /^\{\s*"format": \d+,\s*"verdict": / },
  { name: 'matrix.html', render: matrixHtml, opening: /^<!doctype html>[^]{0,1000}<title>seatrial: / },
];

export async function writeMatrix(outDirectory: string, results: Results[], missing: Missing[] = []): Promise<Matrix> {
  const matrix = buildMatrix(results, missing);
  for (const { name, opening } of matrixFiles) {
    const path = join(outDirectory, name);
    const isFile = existsSync(path) && (await stat(path)).isFile();
    if (isFile && !opening.test(await text(createReadStream(path, { end: 2000 })))) setAside(path);
  }
  await writeWhole(
    matrixFiles.map(({ name, render }) => ({ path: join(outDirectory, name), content: render(matrix) })),
  );
  return matrix;
}

function missingAt(path: string, what: string): Missing {
  const name = basename(basename(path) === RESULTS ? dirname(resolve(path)) : resolve(path));
  return { name, reason: `${path} ${what}.` };
}

/** The paths of the results under a folder, and the target folders that have none. */
async function search(folder: string, depth: number): Promise<(string | Missing)[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: Error) => {
    throw refusal(folder, 'results', error.message);
  });
  const names = entries.map(({ name }) => name);
  if (names.includes(RESULTS)) return [join(folder, RESULTS)];
  if (names.length === 0 || names.includes(LEDGER)) return [missingAt(folder, `has no ${RESULTS}`)];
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
