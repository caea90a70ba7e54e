import { groupBy } from '../harness/process/grouping.ts';
import type { Results } from '../harness/report/results.ts';

/** A line for each check of a target that did not end the same way, with the same findings, in every run. */
export function unsteadyChecks(series: Results[][]): string[] {
  const endings = series.map(
    (run) =>
      new Map(
        run.flatMap(({ target, checks }) =>
          checks.map(({ id, outcome, findings = [] }): [string, string] => [
            `${target.name} ${id}`,
            [outcome, ...findings.map(({ key }) => `(${key})`).toSorted()].join(' '),
          ]),
        ),
      ),
  );
  return [...new Set(endings.flatMap((run) => [...run.keys()]))].flatMap((check) => {
    const runs = groupBy([...endings.keys()], (index) => endings[index]?.get(check) ?? 'no result');
    const ways = [...runs].map(([ending, indexes]) => `${ending} in ${indexes.map((index) => index + 1).join(', ')}`);
    return runs.size > 1 ? [`${check}: ${ways.join('; ')}`] : [];
  });
}
