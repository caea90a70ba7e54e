import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { FOLDER_NAME } from '../config/target.ts';
import { hasCode } from '../process/errors.ts';
import { isFolder, setAside } from './files.ts';

export const RESULTS = 'results.json';
export const JUNIT = 'junit.xml';
export const EVIDENCE = 'evidence';
/** Holds the YAML of each fix that has some. */
export const FIXES = 'fixes';
/** Holds a folder for each Playwright reporter that writes files. */
export const REPORTS = 'reports';
/** The run appends to this file from its start, so it is there even when no results are. */
export const DEBUG_LOG = 'debug.log';

/** Lists what seatrial wrote in a target's folder. A later run deletes these files and no others. */
export const FILE_LIST = '.seatrial-files';

const fileListSchema = z.array(z.string().refine((path) => !path.split(/[\\/]/).includes('..')));

/** One path segment for each name. A name that had to be changed gets a hash, so two names never share a folder. */
export function folderOf(name: string): string {
  // Some file systems do not tell Matrix.md from matrix.md.
  if (FOLDER_NAME.test(name) && FOLDER_NAME.test(name.toLowerCase())) return name;
  const readable = name.replaceAll(/[^\w+@-]+/g, '-').replace(/^[-+@]+/, '');
  const hash = createHash('sha256').update(name, 'utf16le').digest('hex');
  return `${readable.slice(0, 60) || 'target'}-${hash.slice(0, 10)}`;
}

/** Where a check's evidence goes, below the evidence folder. A user's own check may have any text for an id. */
export function evidencePathOf(id: string): string {
  return id.split('/').map(folderOf).join('/');
}

function readFileList(folder: string): string[] | undefined {
  try {
    return fileListSchema.parse(JSON.parse(readFileSync(join(folder, FILE_LIST), 'utf8')));
  } catch {
    // Without a valid file list nothing counts as ours, so nothing is deleted.
    return undefined;
  }
}

function removeWithEmptyParents(folder: string, file: string): void {
  try {
    rmSync(join(folder, file), { force: true });
    for (let parent = dirname(file); parent !== '.'; parent = dirname(parent)) rmdirSync(join(folder, parent));
  } catch (error) {
    // Other files are still there, or the user has put something else in this one's place.
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST', 'ENOENT', 'ENOTDIR', 'ERR_FS_EISDIR')) throw error;
  }
}

/** Makes `relative` under `root`. A file that stands where a folder must is set aside. */
function makeFolder(root: string, relative: string): void {
  if (relative === '.') return;
  makeFolder(root, dirname(relative));
  const path = join(root, relative);
  if (isFolder(path)) return;
  setAside(path);
  mkdirSync(path);
}

/** Removes an earlier run's files, results.json first. An empty file list marks a folder that awaits results. */
function removeEarlierRun(folder: string): void {
  const earlier = readFileList(folder);
  if (!earlier && existsSync(join(folder, RESULTS))) setAside(join(folder, EVIDENCE));
  for (const file of earlier?.toReversed() ?? []) removeWithEmptyParents(folder, file);
  for (const name of [RESULTS, JUNIT]) setAside(join(folder, name));
  writeFileSync(join(folder, FILE_LIST), '[]');
}

/** Makes a target's folder, or takes an earlier run's files and debug log out of it. */
export function resetFolder(outDirectory: string, targetName: string): void {
  makeFolder(outDirectory, folderOf(targetName));
  const folder = join(outDirectory, folderOf(targetName));
  const log = join(folder, DEBUG_LOG);
  // Without a file list, the log is somebody else's. So this comes first: `removeEarlierRun` writes one.
  if (readFileList(folder) && lstatSync(log, { throwIfNoEntry: false })?.isFile()) rmSync(log);
  else setAside(log);
  removeEarlierRun(folder);
}

/**
 * Puts drafts, given by the paths that they are to have, in an earlier run's place. The file list comes first and
 * results.json last: if it exists, the JUnit file and evidence beside it are complete and from the same run.
 */
export function replaceRun(folder: string, drafts: Map<string, string>): void {
  removeEarlierRun(folder);
  for (const file of drafts.keys()) {
    makeFolder(folder, dirname(file));
    setAside(join(folder, file));
  }
  writeFileSync(join(folder, FILE_LIST), JSON.stringify([...drafts.keys()]));
  for (const [file, draft] of drafts) renameSync(draft, join(folder, file));
}
