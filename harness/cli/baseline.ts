import { existsSync } from 'node:fs';
import { readBaseline, recordBaseline } from '../report/baseline.ts';
import { serialize } from '../report/document.ts';
import { writeWhole } from '../report/files.ts';
import { wasObserved } from '../report/results.ts';
import { readResults } from '../report/search.ts';
import { counted, oneLine, printable } from '../report/text.ts';

export async function baseline(
  paths: string[],
  { out = 'seatrial-baseline.json' }: { out?: string } = {},
): Promise<number> {
  const results = await readResults(paths);
  // A file that is no baseline is refused here, and so is never overwritten.
  const earlier = existsSync(out) ? await readBaseline(out) : undefined;
  if (!results.some(({ checks }) => checks.some(wasObserved))) {
    console.error('No check ran in these results, so no baseline was written.');
    return 3;
  }
  const recorded = recordBaseline(results, earlier);
  await writeWhole(out, serialize(recorded));
  const errors = results.flatMap(({ checks }) => checks.filter(({ outcome }) => outcome === 'error')).length;
  const lines = [
    ...recorded.targets.flatMap(({ name, knownFailures, passed }) => [
      `${oneLine(name)}: ${counted(knownFailures.length, 'known failure')}, ${passed.length} passed`,
      ...knownFailures.map(({ check, finding }) => `  ${oneLine(check)}: ${oneLine(finding, 120)}`),
    ]),
    ...(errors > 0 ? [`Not recorded: ${counted(errors, 'check')} that ended in an error.`] : []),
    `Wrote ${out}. Edit each reason to say why that failure is accepted.`,
  ];
  console.log(printable(lines.join('\n')));
  return 0;
}
