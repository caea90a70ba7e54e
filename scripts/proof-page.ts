// Publishes the output folder of a whole `seatrial prove`: `npm run docs:proof -- FOLDER`.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../harness/process/usage-error.ts';
import { readResults } from '../harness/report/search.ts';
import { seconds } from '../harness/report/text.ts';
import { allChanges } from '../harness/run/change-choice.ts';
import { isProven } from '../harness/run/proof.ts';
import { proofTables } from '../harness/run/proof-table.ts';
import { revisionOf } from './revision.ts';

const PAGE = 'docs/reference/proof.md';

const ids = z.array(z.string());
const entry = z.object({
  id: z.string(),
  target: z.string(),
  objections: ids,
  durationMs: z.number(),
  inDoubt: z.boolean(),
});
const proofSchema = z.array(
  z.union([
    entry.extend({ red: ids, blocked: ids, slowestMs: z.number(), sharedWith: ids.optional() }),
    entry.extend({ control: z.literal(true), kept: ids, excepted: ids }),
  ]),
);

async function proofPage(folder: string): Promise<string> {
  const results = await readResults([folder]);
  const proof = proofSchema.parse(JSON.parse(await readFile(join(folder, 'proof.json'), 'utf8')));
  const missing = allChanges.filter((change) => !proof.some(({ id }) => id === change.id)).map(({ id }) => id);
  if (missing.length > 0) throw new UsageError(`${folder} is no whole proof. It lacks ${missing.join(', ')}.`);
  const plain = results.filter(({ target }) => proof.some((one) => one.target === target.name));
  const proven = proof.filter(isProven);
  return [
    '# Proof',
    '',
    `This page is generated. On revision \`${await revisionOf(results)}\`, ${proven.length} of ${proof.length} [faults and controls](faults-and-controls.md)`,
    `were proven, on ${results.length} clusters. [Measurements](measurements.md#the-whole-proof) has the machine and the time.`,
    '',
    '```sh',
    'npx seatrial prove',
    'npm run docs:proof -- results/proof',
    '```',
    '',
    '"Slowest red" is the longest time that one of the failed checks took. "Other faults" counts those on the same cluster. "No verdict"',
    'counts the checks that a control declares as `skipped` or `unsupported`. "Time" is that of the whole run, beside other clusters.',
    `The healthy runs took: ${plain.map(({ target, durationMs = 0 }) => `${target.name} ${seconds(durationMs)}`).join(', ')}.`,
    '',
    ...proofTables(proof),
    ...proof.flatMap(({ id, objections }) => objections.map((objection) => `- \`${id}\`: ${objection}`)),
    '',
  ].join('\n');
}

try {
  const [folder, ...more] = process.argv.slice(2);
  if (!folder || more.length > 0) throw new UsageError('Name one folder to publish: npm run docs:proof -- FOLDER');
  await writeFile(PAGE, await proofPage(folder));
  console.log(`Wrote ${PAGE}.`);
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
