// What stands above the checks in both matrix.md and matrix.html.
import { groupBy } from './grouping.ts';
import type { Column, Matrix } from './matrix.ts';
import type { Leftover } from './results.ts';
import { counted, someOf } from './text.ts';
import { type Cause, checksByMessage } from './verdict.ts';

/** A cause or a gate problem, with the targets that have it. */
export interface SharedCause extends Partial<Pick<Cause, 'outcome' | 'fix'>> {
  summary: string;
  /** `a/x, a/y; blocks 3 others` */
  checks: string;
  targets: string[];
}

function causesOn({ causes, objections }: Column): Omit<SharedCause, 'targets'>[] {
  return [
    ...causes.map(({ outcome, summary, fix, checks, blocked }) => {
      const blocks = blocked.length > 0 ? `; blocks ${counted(blocked.length, 'other')}` : '';
      return { outcome, summary, fix, checks: someOf(checks, 3) + blocks };
    }),
    ...checksByMessage(objections).map(([summary, ids]) => ({ summary, checks: someOf(ids, 3) })),
  ];
}

/** Each once: one bug of seven releases is one thing to read. */
export function sharedCausesIn({ targets }: Matrix): SharedCause[] {
  const all = targets.flatMap((column) => causesOn(column).map((cause) => ({ cause, label: column.label })));
  const groups = [...groupBy(all, ({ cause }) => JSON.stringify(cause)).values()];
  return groups.map((alike) => ({ ...alike[0].cause, targets: alike.map(({ label }) => label) }));
}

/** The heading and the columns of `leftoversIn`. */
export const LEFTOVERS = { title: 'Leftovers', head: ['Target', 'Object', 'Why it could not be removed'] };

export function leftoversIn({ targets }: Matrix): (Leftover & { target: string })[] {
  return targets.flatMap(({ label, leftovers }) => leftovers.map((leftover) => ({ target: label, ...leftover })));
}

/** `1 conforming, 1 not run` */
export function headline({ targets }: Matrix): string {
  return [...groupBy(targets, ({ verdict }) => verdict)]
    .map(([verdict, { length }]) => `${length} ${verdict}`)
    .join(', ');
}
