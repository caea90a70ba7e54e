import type { Finding } from '../sdk/finding.ts';
import { splitFix } from './fix-yaml.ts';
import { labelled } from './labelled.ts';
import { type CheckResult, findingsOf } from './results.ts';
import { plain } from './text.ts';

const joined = (lines: (string | false | undefined)[]): string => plain(lines.filter(Boolean).join('\n'));

/** A fix's YAML starts at the margin, since an indented `---` does not separate documents. */
export function describeFindings(findings: Finding[]): string {
  const described = findings.map(({ summary, facts = {}, fix }) => {
    const { words, yaml } = splitFix(fix ?? '');
    const lines = Object.entries({ ...facts, ...(words !== '' && { fix: words }) });
    const text = [summary, ...lines.map(([label, fact]) => labelled(label, fact))].join('\n');
    return yaml === undefined ? text : `${text}\n\n${yaml}\n`;
  });
  return described.join('\n\n').replaceAll('\n\n\n', '\n\n');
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

/** For where lines cannot be kept as they are. Older results have the YAML indented, as a part of the fix. */
export function reasonWithoutYaml(check: CheckResult): string {
  const texts = findingsOf(check).flatMap(({ fix = '' }) => splitFix(fix).yaml ?? []);
  const forms = texts.flatMap((yaml) => [yaml, labelled('', yaml)]);
  return forms.reduce((reason, yaml) => reason.replaceAll(yaml, '(YAML)'), reasonOf(check));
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
