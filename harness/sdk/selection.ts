import type { Check } from './check.ts';
import { globMatcher } from './selection-glob.ts';

export interface Selection {
  only: string[];
  skip: string[];
  /** Leaves out the disruptive checks. */
  quick: boolean;
}

/** `*` crosses the slash, and a bare area stands for all of its checks. */
export function matcher(globs: string[]): (id: string) => boolean {
  const patterns = globs.filter((glob) => glob !== '').flatMap((glob) => [glob, `${glob}/*`]);
  const matchers = patterns.map(globMatcher);
  return (id) => matchers.some((matches) => matches(id));
}

/** Why the selection leaves a check out, if it does. */
export function exclusion({ only, skip, quick }: Selection): (check: Check) => string | undefined {
  const wanted = matcher(only);
  const unwanted = matcher(skip);
  return ({ id, disruptive }) => {
    if (only.length > 0 && !wanted(id)) return 'Not selected by --only.';
    if (unwanted(id)) return 'Left out by --skip.';
    if (quick && disruptive) return 'Disruptive, and left out by --quick.';
    return undefined;
  };
}
