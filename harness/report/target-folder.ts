import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';

export const RESULTS = 'results.json';
export const JUNIT = 'junit.xml';
export const EVIDENCE = 'evidence';

/** Lists what seatrial wrote in a target's folder. A later run deletes these files and no others. */
export const LEDGER = '.seatrial-files';

const ledgerSchema = z.array(z.string().refine((path) => !path.split(/[\\/]/).includes('..')));

/** One path segment for each name. A name that had to be changed gets a hash, so two names never share a folder. */
export function folderOf(targetName: string): string {
  if (/^(?!matrix\.(md|json|html)$)\w[\w.+@-]{0,99}$/i.test(targetName)) return targetName;
  const readable = targetName.replaceAll(/[^\w+@-]+/g, '-').replace(/^[-+@]+/, '');
  const hash = createHash('sha256').update(targetName, 'utf16le').digest('hex');
  return `${readable.slice(0, 60) || 'target'}-${hash.slice(0, 10)}`;
}

function readLedger(folder: string): string[] | undefined {
  try {
    return ledgerSchema.parse(JSON.parse(readFileSync(join(folder, LEDGER), 'utf8')));
  } catch {
    // Without a sound ledger nothing counts as ours, so nothing is deleted.
    return undefined;
  }
}

export function setAside(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  let number = 1;
  while (existsSync(`${path}.kept-${number}`)) number++;
  renameSync(path, `${path}.kept-${number}`);
}

function removeWithEmptyParents(folder: string, file: string): void {
  try {
    rmSync(join(folder, file), { force: true });
    for (let parent = dirname(file); parent !== '.'; parent = dirname(parent)) rmdirSync(join(folder, parent));
  } catch (error) {
    // Other files are still there, or the user has put something else in this one's place.
    const expected = ['ENOTEMPTY', 'EEXIST', 'ENOENT', 'ENOTDIR', 'ERR_FS_EISDIR'];
    if (!(error instanceof Error && 'code' in error && expected.includes(String(error.code)))) throw error;
  }
}

/**
 * Replaces an earlier run's files in `folder` with those staged on the same file system. results.json goes first and
 * comes last, so it only ever stands beside its own JUnit and evidence. Synchronous, so no signal handler cuts in.
 */
export function replaceRun(folder: string, staged: string, evidenceFiles: string[]): void {
  const files = [...evidenceFiles, JUNIT, RESULTS];
  writeFileSync(join(staged, LEDGER), JSON.stringify(files));
  mkdirSync(folder, { recursive: true });
  const earlier = readLedger(folder);
  if (!earlier && existsSync(join(folder, RESULTS))) {
    for (const name of [RESULTS, JUNIT, EVIDENCE]) setAside(join(folder, name));
  }
  for (const file of earlier?.toReversed() ?? []) removeWithEmptyParents(folder, file);
  for (const file of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    setAside(join(folder, file));
  }
  for (const file of [LEDGER, ...files]) renameSync(join(staged, file), join(folder, file));
}
