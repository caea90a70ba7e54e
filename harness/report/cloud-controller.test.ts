import { expect, test } from 'vitest';
import type { CheckResult } from './results.ts';
import { summary } from './verdict.ts';

type Ending = Pick<CheckResult, 'outcome' | 'leftOut'>;

const NOT_SELECTED: Ending = { outcome: 'skipped', leftOut: 'not-selected' };

test.each<[Ending, Ending, string | undefined]>([
  [{ outcome: 'passed' }, { outcome: 'failed' }, "the installed one, and seatrial's stand-in."],
  [{ outcome: 'failed' }, { outcome: 'skipped' }, 'the installed one.'],
  [{ outcome: 'unsupported' }, { outcome: 'passed' }, "only seatrial's stand-in. No installed one was found."],
  [{ outcome: 'skipped' }, { outcome: 'passed' }, "only seatrial's stand-in."],
  [NOT_SELECTED, { outcome: 'passed' }, "only seatrial's stand-in."],
  [{ outcome: 'error' }, NOT_SELECTED, undefined],
])('the summary says which cloud controller was judged: %#', (installed, standIn, said) => {
  const checks = [
    { id: 'cloud/installed-controller-leads', ...installed },
    { id: 'cloud/load-balancer-with-shared-credentials', ...standIn },
  ].map((check) => ({ ...check, message: '', durationMs: 0 }));

  const text = summary([{ format: 1, target: { name: 'a', distribution: 'kind', version: '1' }, checks }]);

  expect(/Cloud controller judged: (.*)/.exec(text)?.[1]).toBe(said);
});
