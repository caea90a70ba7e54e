import { errorOf, fail, writeError, type Report, type Step } from '../../harness/sdk/index.ts';

export const FILE = 'report.txt';
export const CONTENT = 'written by the first workload';

/** Steps on the mount `data`. */
export const write: Step = { op: 'write', path: `data/${FILE}`, content: CONTENT };
export const read: Step = { op: 'read', path: `data/${FILE}` };

/** Fails unless the workload's step `write` went through. */
export function requireWritten(report: Report): void {
  const error = writeError(report, 'write');
  if (error === undefined) return;
  fail({
    key: `write-refused: ${error}`,
    summary: 'A workload could not write to a volume that it had mounted for writing.',
    facts: { node: report.node, user: String(report.uid), error },
  });
}

/** Fails unless `seen` is what was written. `where` goes on from "…was not there". */
export function requireData(seen: { content?: string; error?: string }, where: string, expected = CONTENT): void {
  if (seen.content === expected) return;
  fail({
    key: 'data-lost',
    summary: `Data was lost: what a workload wrote was not there ${where}.`,
    facts: { expected: JSON.stringify(expected), seen: errorOf(seen) ?? JSON.stringify(seen.content ?? '') },
  });
}
