import type { Finding } from './finding.ts';
import { Blocked, failOn, skip, unsupported } from './verdict.ts';

/** How a check came out on one of the things that it judges apart, such as one StorageClass. */
export interface Part {
  name: string;
  outcome: 'passed' | 'failed' | 'known-failure' | 'unsupported' | 'skipped' | 'error';
  message: string;
  findings?: Finding[] | undefined;
  blockedBy?: string[] | undefined;
}

const WORST_FIRST: Part['outcome'][] = ['error', 'skipped', 'passed', 'unsupported'];

/** One part's trouble hides no other's. The whole passes when none fell short and one passed. */
export function verdictOfParts(parts: Part[]): string {
  failOn(
    parts.flatMap(({ name, findings = [] }) =>
      findings.map((one) => ({ ...one, key: `${name}: ${one.key}`, facts: { storage: name, ...one.facts } })),
    ),
  );
  // Reports that have room for one line show the first.
  const ordered = parts.toSorted((one, other) => WORST_FIRST.indexOf(one.outcome) - WORST_FIRST.indexOf(other.outcome));
  const text = ordered.map(({ name, message }) => `${name}: ${message}`).join('\n');
  const has = (outcome: Part['outcome']): boolean => parts.some((part) => part.outcome === outcome);
  if (has('error')) throw new Error(text);
  const blockedBy = [...new Set(parts.flatMap((part) => part.blockedBy ?? []))];
  if (blockedBy.length > 0) throw new Blocked(blockedBy, text);
  if (has('skipped')) skip(text);
  return has('passed') ? text : unsupported(text);
}
