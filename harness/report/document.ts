import { readFile, stat } from 'node:fs/promises';
import type { z } from 'zod';
import { UsageError } from '../process/usage-error.ts';
import { FORMAT } from './results.ts';
import { oneLine } from './text.ts';

const MAX_BYTES = 16 * 1024 * 1024;
const MAX_VALUES = 200_000;
const MAX_DEPTH = 32;

type DocumentKind = 'results' | 'baseline';

export function unreadable(path: string, kind: DocumentKind, why: string): UsageError {
  return new UsageError(`${oneLine(path, 4096)}: cannot be read as a seatrial ${kind} file: ${oneLine(why)}`);
}

/** The schema reports every bad value, which takes minutes on millions of them. */
function isOversized(document: unknown): boolean {
  let level = [document];
  let values = 0;
  for (let depth = 0; level.length > 0; depth++) {
    values += level.length;
    if (depth > MAX_DEPTH || values > MAX_VALUES) return true;
    level = level.flatMap((value): unknown[] => (typeof value === 'object' && value ? Object.values(value) : []));
  }
  return false;
}

function parseDocument<T>(bytes: Uint8Array, path: string, kind: DocumentKind, schema: z.ZodType<T>): T {
  let document: unknown;
  try {
    document = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    const why = error instanceof SyntaxError ? `it is cut short or is not JSON (${error.message})` : 'it is not UTF-8';
    throw unreadable(path, kind, why);
  }
  const format = typeof document === 'object' && document && 'format' in document ? document.format : undefined;
  if (format === undefined) throw unreadable(path, kind, 'it has no "format" field');
  if (typeof format === 'number' && format > FORMAT) {
    throw unreadable(path, kind, `its format ${format} is newer than format ${FORMAT}. Upgrade seatrial.`);
  }
  if (isOversized(document)) {
    throw unreadable(path, kind, `it has more than ${MAX_VALUES} values or ${MAX_DEPTH} levels`);
  }
  const parsed = schema.safeParse(document);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, 3).map((issue) => `${issue.path.join('.')}: ${issue.message}`);
  throw unreadable(path, kind, issues.join('; '));
}

/** Reads a results or baseline file, or refuses it by name. */
export async function readDocument<T>(path: string, kind: DocumentKind, schema: z.ZodType<T>): Promise<T> {
  const refuse = (error: Error): never => {
    throw unreadable(path, kind, error.message);
  };
  const stats = await stat(path).catch(refuse);
  if (!stats.isFile()) throw unreadable(path, kind, 'it is not a regular file');
  if (stats.size > MAX_BYTES) throw unreadable(path, kind, `it is larger than ${MAX_BYTES / 2 ** 20} MiB`);
  return parseDocument(await readFile(path).catch(refuse), path, kind, schema);
}

export function serialize(document: unknown): string {
  return `${JSON.stringify(document, undefined, 2)}\n`;
}
