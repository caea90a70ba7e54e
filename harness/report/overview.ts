// What the end of a run, matrix.md and matrix.html all say of several targets: each thing once, with those that have it.
import type { Cause } from './causes.ts';
import { groupBy } from '../process/grouping.ts';
import type { Column } from './matrix.ts';
import type { OwnPart } from './own-parts.ts';
import type { Leftover } from './results.ts';
import { counted, someOf } from './text.ts';
import { checksByMessage } from './verdict.ts';

/** A cause or, with no outcome, a gate problem. */
export interface SharedCause extends Partial<Pick<Cause, 'outcome' | 'fix' | 'yaml' | 'seen'>> {
  summary: string;
  /** Where the YAML is saved, in the folder of the first target. */
  fixFile?: string;
  checks: string[];
  blocked: string[];
  targets: [Column, ...Column[]];
}

function causesOn({ causes, objections }: Column): Omit<SharedCause, 'targets'>[] {
  return [...causes, ...checksByMessage(objections).map(([summary, checks]) => ({ summary, checks, blocked: [] }))];
}

/** One bug of seven releases is one thing to read. Failures come first, then errors, then gate problems. */
export function sharedCausesIn(targets: Column[]): SharedCause[] {
  const all = targets.flatMap((target) => causesOn(target).map((cause) => ({ cause, target })));
  const groups = groupBy(all, ({ cause: { outcome, summary, fix, yaml } }) =>
    JSON.stringify([outcome, summary, fix, yaml]),
  );
  const rank = ({ outcome }: SharedCause): number => ['failed', 'error', undefined].indexOf(outcome);
  return [...groups.values()]
    .map(([first, ...others]): SharedCause => {
      const ids = (list: 'checks' | 'blocked'): string[] => [
        ...new Set([first, ...others].flatMap(({ cause }) => cause[list])),
      ];
      const columns = [...new Set(others.map(({ target }) => target))].filter((target) => target !== first.target);
      return { ...first.cause, checks: ids('checks'), blocked: ids('blocked'), targets: [first.target, ...columns] };
    })
    .toSorted((a, b) => rank(a) - rank(b));
}

/** `; blocks 3 others`, to follow the checks that have a cause. */
export function blocksText({ blocked }: Pick<Cause, 'blocked'>): string {
  return blocked.length > 0 ? `; blocks ${counted(blocked.length, 'other')}` : '';
}

export function labelsText(targets: Column[], limit: number): string {
  return someOf(
    targets.map(({ label }) => label),
    limit,
  );
}

/** The heading and the columns of `ownPartsIn`. */
export const OWN_PARTS = { title: 'Your own parts', head: ['Part', 'Judged', 'What, or why not', 'Targets'] };

export function ownPartsIn(targets: Column[]): (OwnPart & { targets: Column[] })[] {
  const all = targets.flatMap((target) => target.ownParts.map((part) => ({ part, target })));
  const byName = [...groupBy(all, ({ part }) => part.name).values()].flat();
  const groups = [...groupBy(byName, ({ part }) => JSON.stringify(part)).values()];
  return groups.map((alike) => ({ ...alike[0].part, targets: alike.map(({ target }) => target) }));
}

/** The heading and the columns of `leftoversIn`. */
export const LEFTOVERS = { title: 'Leftovers', head: ['Target', 'Object', 'Why it could not be removed'] };

export function leftoversIn(targets: Column[]): (Leftover & { target: string })[] {
  return targets.flatMap(({ label, leftovers }) => leftovers.map((leftover) => ({ target: label, ...leftover })));
}

/** `1 conforming, 1 not run` */
export function verdictCounts(targets: Column[]): string {
  return [...groupBy(targets, ({ verdict }) => verdict)]
    .map(([verdict, { length }]) => `${length} ${verdict}`)
    .join(', ');
}
