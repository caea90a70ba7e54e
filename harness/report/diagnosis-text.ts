import type { Finding } from '../sdk/finding.ts';
import { labelled } from './labelled.ts';
import { type CheckResult, findingsOf } from './results.ts';
import { plain } from './text.ts';

const joined = (lines: (string | false | undefined)[]): string => plain(lines.filter(Boolean).join('\n'));

export function describeFindings(findings: Finding[]): string {
  const described = findings.map(({ summary, facts = {}, fix }) => {
    const lines = Object.entries({ ...facts, ...(fix !== undefined && { fix }) });
    return [summary, ...lines.map(([label, text]) => labelled(label, text))].join('\n');
  });
  return described.join('\n\n');
}

/** Why a check came out as it did: its message, then what the baseline says of it. */
export function reasonOf(check: CheckResult): string {
  const message = check.message.trim() || [...new Set(findingsOf(check).map(({ summary }) => summary))].join('\n');
  const blockers = (check.blockedBy ?? []).filter((id) => !message.includes(id));
  return joined([
    message,
    blockers.length > 0 && `Blocked by ${blockers.join(', ')}.`,
    ...new Set(check.accepted?.map(({ reason }) => `Accepted by the baseline: ${reason}`)),
  ]);
}

/** The reason, with the advice and the evidence folder where the message does not already give them. */
export function diagnosisOf(check: CheckResult): string {
  const { advice = [], evidence, message } = check;
  return joined([
    reasonOf(check),
    ...advice.filter((line) => !message.includes(line)).map((line) => `Advice: ${line}`),
    evidence && !message.includes(evidence) && `Evidence, beside results.json: ${evidence}`,
  ]);
}

/** The reason without its facts. The checks that one cause blocked all have the same. */
export function shortReasonOf(check: CheckResult): string {
  const hasFacts = check.blockedBy?.length || check.findings?.length;
  return reasonOf(hasFacts ? { ...check, message: '' } : check) || plain(check.message);
}
