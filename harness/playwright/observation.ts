import { stripVTControlCharacters } from 'node:util';
import type { CheckInfo } from '../sdk/check.ts';
import type { Finding } from '../sdk/finding.ts';
import { withoutGeneratedNames } from '../sdk/scope.ts';
import { Blocked, Failure, NoVerdict } from '../sdk/verdict.ts';
import { messageOf } from '../process/errors.ts';
import { describeFindings } from '../report/diagnosis-text.ts';
import type { Observation } from '../report/results.ts';

/** Playwright's words for an assertion that never got its value, because getting it threw something else. */
function isAboutAnError(text: string): boolean {
  if (/Received promise rejected instead of resolved/.test(text)) return true;
  return /while waiting on the predicate/.test(text) && !/\bexpect\(/.test(text);
}

function plain(message: string): string {
  return stripVTControlCharacters(message).replaceAll(/\n+/g, '\n');
}

function expectation(text: string): Finding[] {
  if (isAboutAnError(text)) return [];
  return [{ key: `expectation: ${withoutGeneratedNames(text).replaceAll(/\s+/g, ' ')}`, summary: text }];
}

function findingsIn(thrown: unknown): Finding[] {
  if (thrown instanceof Failure) return thrown.findings;
  return thrown instanceof Error && 'matcherResult' in thrown ? expectation(plain(thrown.message)) : [];
}

/**
 * What a check saw that threw, or whose soft assertions failed with these messages. Only a finding fails a cluster:
 * anything else is "could not tell".
 */
export function observationOf(check: CheckInfo, thrown: unknown, soft: string[] = []): Observation {
  const softly = soft.map((message) => plain(message).replace(/^\w*Error: /, ''));
  // Of several with one cause the first stands: tables put their fullest case first.
  const found = [...softly.flatMap(expectation), ...findingsIn(thrown)].filter(
    (one, index, all) => all.findIndex(({ key }) => key === one.key) === index,
  );
  const { unstarted } = thrown instanceof Failure || thrown instanceof NoVerdict ? thrown : {};
  const ofWorkloads = unstarted && { unstarted };
  if (found.length === 0) {
    if (thrown instanceof NoVerdict && soft.length === 0) {
      const { outcome, message } = thrown;
      return { outcome, message, ...ofWorkloads, ...(thrown instanceof Blocked && { blockedBy: thrown.by }) };
    }
    return { outcome: 'error', message: softly[0] ?? messageOf(thrown) };
  }
  const findings = found.map((finding) => {
    // A check's own fix is for the promise that it tests. What held up one of its waits may be anything else, and so may
    // a cause that only says where to look.
    const isAnother = finding.facts?.['waited'] ?? finding.facts?.['see'];
    return { ...finding, fix: finding.fix ?? (isAnother ? undefined : check.fix) };
  });
  return { outcome: 'failed', message: describeFindings(findings), findings, ...ofWorkloads };
}
