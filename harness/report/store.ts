import { existsSync, readFileSync, renameSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serialize } from './document.ts';
import { removeIfOurs, Drafts, exclusively, makeOutputFolder, writingTo } from './files.ts';
import { fixFilesOf, withFixFiles } from './fix-files.ts';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix, type Matrix, type Missing } from './matrix.ts';
import { type Results, resultsSchema } from './results.ts';
import { redact } from './secrets.ts';
import {
  EVIDENCE,
  evidencePathOf,
  folderOf,
  JUNIT,
  replaceRun,
  REPORTS,
  resetFolder,
  RESULTS,
} from './target-folder.ts';
import { overallVerdict, verdictOf } from './verdict.ts';

/** Each with the way in which ours begins: a matrix.json may well be the user's own. */
const matrixFiles = [
  { name: 'matrix.md', render: matrixMarkdown, opening: /^# seatrial: / },
  { name: 'matrix.json', render: serialize, opening: /^\{\s*"format": \d+,\s*"verdict": / },
  { name: 'matrix.html', render: matrixHtml, opening: /^<!doctype html>[^]{0,1000}<title>seatrial: / },
];

function removeEarlierMatrix(outDirectory: string): void {
  for (const { name, opening } of matrixFiles) removeIfOurs(join(outDirectory, name), opening);
}

/** Before a run starts: if it is killed, or cannot write, nothing of an earlier run's must pass for its own. */
export async function removeEarlierResults(outDirectory: string, targetNames: string[]): Promise<void> {
  await makeOutputFolder(outDirectory);
  await writingTo(outDirectory, () =>
    exclusively(outDirectory, () => {
      removeEarlierMatrix(outDirectory);
      for (const name of targetNames) resetFolder(outDirectory, name);
    }),
  );
}

/** The regular files under `source`, by the paths that they get under `relative`. Links are not followed. */
async function filesIn(source: string | undefined, relative: string): Promise<{ from: string; to: string }[]> {
  if (source === undefined || !existsSync(source)) return [];
  const files = [];
  for (const entry of await readdir(source, { withFileTypes: true })) {
    const [from, to] = [join(source, entry.name), `${relative}/${entry.name}`];
    if (entry.isDirectory()) files.push(...(await filesIn(from, to)));
    if (entry.isFile()) files.push({ from, to });
  }
  return files;
}

/** Points each check at its evidence folder, if it has one. */
function withEvidence(results: Results, files: string[]): Results {
  const checks = results.checks.map((check) => {
    const folder = `${EVIDENCE}/${evidencePathOf(check.id)}`;
    return { ...check, evidence: files.some((file) => file.startsWith(`${folder}/`)) ? folder : undefined };
  });
  return { ...results, checks };
}

/** Writes one target's folder, whole or not at all. All evidence passes through here, and is redacted on the way. */
export async function writeResults(
  outDirectory: string,
  results: Results,
  evidenceDirectory?: string,
  reportsDirectory?: string,
): Promise<void> {
  // Loaded here so that `matrix` starts sooner.
  const { junit } = await import('./junit.ts');
  const folder = join(outDirectory, folderOf(results.target.name));
  await writingTo(folder, async () => {
    const evidence = await filesIn(evidenceDirectory, EVIDENCE);
    await using drafts = await Drafts.in(folder);
    const files = new Map<string, string>();
    for (const { from, to } of evidence) files.set(to, await drafts.add(redact(await readFile(from, 'utf8'))));
    // The reporters were given nothing but redacted text.
    for (const { from, to } of await filesIn(reportsDirectory, REPORTS))
      files.set(to, await drafts.add(await readFile(from)));
    for (const [path, text] of fixFilesOf(results)) files.set(path, await drafts.add(text));
    const stored = withFixFiles(withEvidence(results, [...files.keys()]));
    files.set(JUNIT, await drafts.add(junit(stored)));
    files.set(RESULTS, await drafts.add(serialize(stored)));
    await exclusively(outDirectory, () => replaceRun(folder, files));
  });
}

/**
 * The last step of a run. A target's JUnit was written when the other targets' verdicts and the exit code were not yet
 * known, and is now made to agree with them. Results that were lost, or that another run has replaced, are left alone.
 */
export async function finishJunit(outDirectory: string, all: Results[], exitCode: number): Promise<void> {
  const { junit } = await import('./junit.ts');
  const run = { verdict: overallVerdict(all.map(verdictOf)), exitCode };
  for (const results of all.filter((each) => junit(each, run) !== junit(each))) {
    const folder = join(outDirectory, folderOf(results.target.name));
    const read = (): string | undefined =>
      existsSync(join(folder, RESULTS)) ? readFileSync(join(folder, RESULTS), 'utf8') : undefined;
    await writingTo(folder, async () => {
      const text = read();
      // Only the stored results know which checks have evidence.
      const stored = text === undefined ? undefined : resultsSchema.parse(JSON.parse(text));
      if (stored === undefined || stored.startedAt !== results.startedAt) return;
      await using drafts = await Drafts.in(folder);
      const draft = await drafts.add(junit(stored, run));
      await exclusively(outDirectory, () => {
        if (read() === text) renameSync(draft, join(folder, JUNIT));
      });
    });
  }
}

/** The three files are of one matrix: the earlier ones all go before the first of these comes. */
export async function writeMatrix(outDirectory: string, results: Results[], missing: Missing[] = []): Promise<Matrix> {
  const matrix = buildMatrix(results, missing);
  await writingTo(outDirectory, async () => {
    await using drafts = await Drafts.in(outDirectory);
    const files = new Map<string, string>();
    for (const { name, render } of matrixFiles) files.set(name, await drafts.add(render(matrix)));
    await exclusively(outDirectory, () => {
      removeEarlierMatrix(outDirectory);
      for (const [name, draft] of files) renameSync(draft, join(outDirectory, name));
    });
  });
  return matrix;
}
