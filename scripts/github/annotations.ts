import { briefDiagnosis } from '../../harness/report/brief-diagnosis.ts';
import { causesOf } from '../../harness/report/causes.ts';
import { groupBy } from '../../harness/process/grouping.ts';
import type { Results } from '../../harness/report/results.ts';
import { counted, someOf } from '../../harness/report/text.ts';
import { gateProblemsOf, overallVerdict, tally, verdictOf } from '../../harness/report/verdict.ts';
import type { Annotation } from './runner.ts';

/** A runner shows this many of each level for a step, and drops the rest without a word. */
const MAX_SHOWN = 10;

const nameOf = ({ name, label }: Results['target']): string => (label ? `${label} (${name})` : name);

/** `withoutVerdict` is the level of a target without a verdict. */
function verdictAnnotations(results: Results, withoutVerdict: Annotation['level']): Annotation[] {
  const { target, checks, notRun = '', baseline } = results;
  const about = (level: Annotation['level'], title: string, message: string): Annotation => ({
    level,
    title: `${nameOf(target)}: ${title}`,
    message,
  });
  const verdict = verdictOf(results);
  if (verdict === 'not run') return [about(withoutVerdict, verdict, notRun)];
  // One diagnosis holds all the findings of its check.
  const causes = groupBy(causesOf(results), (cause) => cause.checks[0]);
  const known = checks.filter(({ outcome }) => outcome === 'known-failure').map(({ id }) => id);
  return [
    ...checks.flatMap((check) => {
      const own = causes.get(check.id);
      if (!own) return [];
      const others = [...new Set(own.flatMap((cause) => cause.checks.slice(1)))];
      const blocked = new Set(own.flatMap((cause) => cause.blocked)).size;
      const lines = [
        briefDiagnosis(check, own),
        others.length > 0 && `With the same cause: ${someOf(others, 5)}`,
        blocked > 0 && `It blocks ${counted(blocked, 'other check')}.`,
      ];
      const ending = check.outcome === 'error' ? 'could not tell' : 'failed';
      return about('error', `${check.id} ${ending}`, lines.filter(Boolean).join('\n'));
    }),
    ...[...groupBy(gateProblemsOf(results), ({ message }) => message)].map(([message, alike]) => {
      const ids = alike.map(({ check }) => check);
      return about('error', someOf(ids, 1), message);
    }),
    ...(verdict === 'no check ran' ? [about(withoutVerdict, verdict, tally(checks) || 'No check applies to it.')] : []),
    ...(baseline?.covered === false
      ? [about('warning', 'the baseline was not used', 'The baseline has no target of this name.')]
      : []),
    ...(known.length > 0 ? [about('notice', counted(known.length, 'known failure'), known.join('\n'))] : []),
  ];
}

function leftoverAnnotations({ target, leftovers = [] }: Results): Annotation[] {
  if (leftovers.length === 0) return [];
  const title = `${nameOf(target)}: ${counted(leftovers.length, 'leftover')} could not be removed`;
  return [
    { level: 'warning', title, message: leftovers.map(({ object, reason }) => `${object}: ${reason}`).join('\n') },
  ];
}

/** Folds what a runner would drop into the last annotation that it shows. */
export function withinLimit(annotations: Annotation[]): Annotation[] {
  return [...groupBy(annotations, ({ level }) => level)].flatMap(([level, all]) => {
    if (all.length <= MAX_SHOWN) return all;
    const rest = all.slice(MAX_SHOWN - 1).map(({ title }) => title);
    return [...all.slice(0, MAX_SHOWN - 1), { level, title: `And ${rest.length} more`, message: rest.join('\n') }];
  });
}

/** One for each cause, however many checks fell to it. */
export function annotationsFor(all: Results[]): Annotation[] {
  // If no target ran a check, that is why the step fails.
  const withoutVerdict = overallVerdict(all.map(verdictOf)) === 'no check ran' ? 'error' : 'warning';
  return withinLimit(
    all.flatMap((results) => [...verdictAnnotations(results, withoutVerdict), ...leftoverAnnotations(results)]),
  );
}
