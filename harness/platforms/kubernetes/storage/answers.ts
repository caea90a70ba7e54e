import { limitMs } from '../../../process/timeouts.ts';
import { withoutGeneratedNames, type Diagnosis } from '../../../sdk/scope.ts';
import { isPending, isQuotaRefusal } from '../../csi-answers.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { FINAL, LATENESS } from '../diagnosis/stall.ts';

/** Two controllers wrote one object at once. The loser tries again. */
const CONFLICT = /the object has been modified/;

export function mayBeTransient(answer: string): boolean {
  return isPending(answer) || isQuotaRefusal(answer) || LATENESS.test(answer) || CONFLICT.test(answer);
}

/**
 * A driver's error as the cause of a step that has not happened. Only one that no later try can change ends the wait early.
 * The caller gives `isFinal` where the answer itself does not show that.
 */
export function lastingAnswer(
  step: { key: string; effect: string },
  answer: string | undefined,
  waitedMs: number,
  isFinal = FINAL.test(answer ?? ''),
): Diagnosis[] {
  if (answer === undefined) return [];
  rejectHostLimit(answer);
  const finding = {
    key: `${step.key}: ${withoutGeneratedNames(answer)}`,
    summary: `${step.effect}: ${answer.replace(/\.?$/, '.')}`,
  };
  return [{ finding, unproven: mayBeTransient(answer), certain: isFinal && waitedMs >= limitMs('stalledStep') }];
}
