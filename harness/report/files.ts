import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { access, constants, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { UsageError } from '../config/usage-error.ts';
import { type DocumentKind, MAX_BYTES, parseDocument, refusal } from './document.ts';
import { oneLine } from './text.ts';

export async function readDocument<T>(path: string, kind: DocumentKind, schema: z.ZodType<T>): Promise<T> {
  const refuse = (error: Error): never => {
    throw refusal(path, kind, error.message);
  };
  const stats = await stat(path).catch(refuse);
  if (!stats.isFile()) throw refusal(path, kind, 'it is not a regular file');
  if (stats.size > MAX_BYTES) throw refusal(path, kind, `it is larger than ${MAX_BYTES / 2 ** 20} MiB`);
  return parseDocument(await readFile(path).catch(refuse), path, kind, schema);
}

/** Makes the folder that `--out` names, or says why it cannot be written to. */
export async function makeOutputFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new UsageError(oneLine(`Cannot write to the folder ${folder}: ${String(error)}`, 4096));
  }
}

/** Writes every file aside before it puts any in place, so a full disk leaves the old ones as they were. */
export async function writeWhole(files: { path: string; content: string }[]): Promise<void> {
  const drafts = files.map((file) => ({ ...file, draft: join(dirname(file.path), `.seatrial-${randomUUID()}`) }));
  for (const { path } of drafts) {
    await makeOutputFolder(dirname(path));
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
      throw new UsageError(oneLine(`Cannot write ${path}: it is not a regular file.`, 4096));
    }
  }
  try {
    for (const { draft, content } of drafts) await writeFile(draft, content);
    for (const { draft, path } of drafts) await rename(draft, path);
  } finally {
    for (const { draft } of drafts) await rm(draft, { force: true });
  }
}
