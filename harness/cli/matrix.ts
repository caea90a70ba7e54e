import { join } from 'node:path';
import { makeOutputFolder } from '../report/files.ts';
import { gatherResults, noResults } from '../report/search.ts';
import { writeMatrix } from '../report/store.ts';
import { summary } from '../report/summary.ts';
import { oneLine, printable } from '../report/text.ts';
import { terminalWidth } from './terminal.ts';

interface MatrixOptions {
  out: string;
  /** Names of targets that must have results. */
  expect?: string[];
}

/** Failed checks do not make this command fail: their runs did that. Missing results have no run to do it. */
export async function matrix(paths: string[], { out, expect = [] }: MatrixOptions): Promise<number> {
  const { results, missing } = await gatherResults(paths);
  if (results.length === 0 && expect.length === 0) throw noResults(missing);
  const listed = new Set([...results.map(({ target }) => target.name), ...missing.map(({ name }) => name)]);
  for (const name of new Set(expect)) {
    if (!listed.has(name)) missing.push({ name, reason: 'No results were found for this target.' });
  }
  await makeOutputFolder(out);
  await writeMatrix(out, results, missing);
  const paragraphs = [
    summary(results, { width: terminalWidth() }),
    ...missing.map(({ name, reason }) => `${oneLine(name)}: MISSING\n  ${oneLine(reason, 4096)}`),
    `Wrote ${join(out, 'matrix.html')}, matrix.md and matrix.json.`,
  ];
  console.log(printable(paragraphs.filter(Boolean).join('\n\n')));
  return missing.length > 0 ? 3 : 0;
}
