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

/** One part's trouble hides no other's. The whole passes when none fell short and one passed. */
export function verdictOfParts(parts: Part[]): string {
  failOn(
    parts.flatMap(({ name, findings = [] }) =>
      findings.map((one) => ({ ...one, key: `${name}: ${one.key}`, facts: { storage: name, ...one.facts } })),
    ),
  );
  const text = parts.map(({ name, message }) => `${name}: ${message}`).join('\n');
  const has = (outcome: Part['outcome']): boolean => parts.some((part) => part.outcome === outcome);
  if (has('error')) throw new Error(text);
  const blockedBy = [...new Set(parts.flatMap((part) => part.blockedBy ?? []))];
  if (blockedBy.length > 0) throw new Blocked(blockedBy, text);
  if (has('skipped')) skip(text);
  return has('passed') ? text : unsupported(text);
}
