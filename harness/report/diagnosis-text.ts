import { type CheckResult, findingsOf } from './results.ts';
import { plain } from './text.ts';

/** Why a check came out as it did: its message, then what the baseline says of it. */
export function reasonOf(check: CheckResult): string {
  const message = check.message.trim() || [...new Set(findingsOf(check).map(({ summary }) => summary))].join('\n');
  const blockers = (check.blockedBy ?? []).filter((id) => !message.includes(id));
  return plain(
    [
      message,
      ...(blockers.length > 0 ? [`Blocked by ${blockers.join(', ')}.`] : []),
      ...new Set(check.accepted?.map(({ reason }) => `Accepted by the baseline: ${reason}`)),
    ]
      .filter(Boolean)
      .join('\n'),
  );
}

/** The reason, with the advice and the evidence folder where the message does not already give them. */
export function diagnosisOf(check: CheckResult): string {
  const { advice = [], evidence, message } = check;
  return plain(
    [
      reasonOf(check),
      ...advice.filter((line) => !message.includes(line)).map((line) => `Advice: ${line}`),
      evidence && !message.includes(evidence) && `Evidence, beside results.json: ${evidence}`,
    ]
      .filter(Boolean)
      .join('\n'),
  );
}

/** The reason without its facts. The checks that one cause blocked all have the same. */
export function shortReasonOf(check: CheckResult): string {
  return (
    reasonOf(check.blockedBy?.length || check.findings?.length ? { ...check, message: '' } : check) ||
    plain(check.message)
  );
}
