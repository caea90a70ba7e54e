import { allChecks } from '../../suites/index.ts';
import { matcher, type Selection } from '../checks/selection.ts';
import { UsageError } from '../config/usage-error.ts';

export interface CheckingOptions {
  config?: string;
  only?: string[];
  skip?: string[];
  require?: string[];
  quick?: boolean;
  jobs?: number;
  out: string;
}

/** A glob that matches nothing is a typing mistake, and would silently check less or more than was meant. */
export function selectionOf({ only = [], skip = [], require = [], quick = false }: CheckingOptions): Selection {
  for (const [flag, globs] of Object.entries({ only, skip, require })) {
    const idle = globs.find((glob) => !allChecks.some(({ id }) => matcher([glob])(id)));
    if (idle !== undefined) {
      throw new UsageError(`--${flag} ${JSON.stringify(idle)} matches no check. \`seatrial list\` shows them all.`);
    }
  }
  return { only, skip, quick };
}
