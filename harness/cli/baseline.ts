import { existsSync } from 'node:fs';
import { readBaseline, recordBaseline } from '../report/baseline.ts';
import { serialize } from '../report/document.ts';
import { writeWhole } from '../report/files.ts';
import { groupBy } from '../process/grouping.ts';
import { type Results, wasObserved } from '../report/results.ts';
import { readResults } from '../report/search.ts';
import { counted, oneLine, printable, someOf } from '../report/text.ts';

function blockedLines({ target, checks }: Results): string[] {
  const blocked = checks.filter(({ blockedBy }) => blockedBy?.length);
  return [...groupBy(blocked, ({ blockedBy = [] }) => blockedBy.join(', '))].map(([blockers, alike]) => {
    const ids = alike.map(({ id }) => id);
    const line = `Not recorded: ${counted(ids.length, 'check')} of ${target.name} that ${blockers} blocked: ${someOf(ids, 5)}.`;
    return oneLine(line, 1000);
  });
}

const ABOUT_BLOCKED =
  'With this baseline those checks run. Run again with it, and record what they find: one that is still blocked ends in an error.';

export async function baseline(paths: string[], { out = 'seatrial-baseline.json' }: { out?: string }): Promise<number> {
  const results = await readResults(paths);
  // A file that is no baseline is refused here, and so is never overwritten.
  const earlier = existsSync(out) ? await readBaseline(out) : undefined;
  if (!results.some(({ checks }) => checks.some(wasObserved))) {
    console.error('No check ran in these results, so no baseline was written.');
    return 3;
  }
  const recorded = recordBaseline(results, earlier);
  await writeWhole(out, serialize(recorded));
  const all = results.flatMap(({ checks }) => checks);
  const errors = all.filter(({ outcome, blockedBy }) => outcome === 'error' && !blockedBy?.length).length;
  const blocked = results.flatMap(blockedLines);
  const lines = [
    ...recorded.targets.flatMap(({ name, knownFailures, passed }) => [
      `${oneLine(name)}: ${counted(knownFailures.length, 'known failure')}, ${passed.length} passed`,
      ...knownFailures.map(({ check, finding }) => `  ${oneLine(check)}: ${oneLine(finding, 120)}`),
    ]),
    ...(errors > 0 ? [`Not recorded: ${counted(errors, 'check')} that ended in an error.`] : []),
    ...(blocked.length > 0 ? [...blocked, ABOUT_BLOCKED] : []),
    `Wrote ${out}. Edit each reason to say why that failure is accepted.`,
  ];
  console.log(printable(lines.join('\n')));
  return 0;
}
