import { areaOf, type Check } from '../sdk/check.ts';
import { matcher, type Selection } from '../sdk/selection.ts';
import type { CHECKING_FLAGS, FlagValues } from '../config/flag-table.ts';
import { didYouMean } from '../config/spelling.ts';
import { UsageError } from '../process/usage-error.ts';

export interface CheckingOptions extends FlagValues<typeof CHECKING_FLAGS> {
  require?: string[];
  out: string;
}

/** A glob that matches nothing is a typing mistake, and would silently check less or more than was meant. */
export function selectionOf(options: CheckingOptions, checks: Check[]): Selection {
  const { only = [], skip = [], require = [], quick = false } = options;
  for (const [flag, globs] of Object.entries({ only, skip, require })) {
    const unmatched = globs.find((glob) => !checks.some(({ id }) => matcher([glob])(id)));
    if (unmatched !== undefined) {
      const known = checks.flatMap(({ id }) => [id, areaOf(id), `${areaOf(id)}/*`]);
      const hint = didYouMean(unmatched, known, '`seatrial list` shows them all.');
      throw new UsageError(`--${flag} ${JSON.stringify(unmatched)} matches no check. ${hint}`);
    }
  }
  return { only, skip, quick };
}
