import { stripVTControlCharacters } from 'node:util';
import semver from 'semver';
import type { CheckInfo, KnownBug } from '../sdk/check.ts';
import type { Platform } from '../sdk/connection.ts';
import type { Finding } from '../sdk/finding.ts';
import { withoutGeneratedNames } from '../sdk/scope.ts';
import { Failure, NoVerdict } from '../sdk/verdict.ts';
import { labelled } from '../report/labelled.ts';

export interface Judgment {
  outcome: 'failed' | 'known-failure' | 'unsupported' | 'skipped' | 'error';
  message: string;
  findings?: Finding[];
}

interface Release {
  platform: Platform;
  version: string;
  kubeletVersion?: string | undefined;
}

function hasBug({ platform, version, kubeletVersion = version }: Release, bug: KnownBug): boolean {
  // A release candidate or a distribution's suffix has the bugs of its release.
  const release = semver.coerce(bug.in === 'kubelet' ? kubeletVersion : version)?.version ?? '';
  return bug.platform === platform && semver.satisfies(release, bug.versions);
}

function describe({ summary, facts = {}, fix }: Finding): string {
  const lines = Object.entries({ ...facts, ...(fix !== undefined && { fix }) });
  return [summary, ...lines.map(([label, text]) => labelled(label, text))].join('\n');
}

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
 * The outcome of a check that threw, or whose soft assertions failed with these messages. Only an observation fails a
 * cluster: anything else is "could not tell".
 */
export function judge(check: CheckInfo, thrown: unknown, cluster: Release, soft: string[] = []): Judgment {
  const softly = soft.map((message) => plain(message).replace(/^\w*Error: /, ''));
  // Of several with one cause the first stands: tables put their fullest case first.
  const found = [...softly.flatMap(expectation), ...findingsIn(thrown)].filter(
    (one, index, all) => all.findIndex(({ key }) => key === one.key) === index,
  );
  if (found.length === 0) {
    if (thrown instanceof NoVerdict && soft.length === 0) return { outcome: thrown.outcome, message: thrown.message };
    return { outcome: 'error', message: softly[0] ?? (thrown instanceof Error ? thrown.message : String(thrown)) };
  }

  const bugs = found.map(({ key }) => check.knownBugs?.find((bug) => bug.finding === key && hasBug(cluster, bug)));
  const findings = found.map((finding, index) => {
    const bug = bugs[index];
    // A check's own fix is for the promise that it tests. What held up one of its waits may be anything else, and so may
    // a cause that only says where to look.
    const isAnother = finding.facts?.['waited'] ?? finding.facts?.['see'];
    if (!bug) return { ...finding, fix: finding.fix ?? (isAnother ? undefined : check.fix) };
    const facts = { ...finding.facts, known: `a bug of releases ${bug.versions}: ${bug.reference}` };
    return { ...finding, facts, fix: 'Move to a release that has the upstream fix.' };
  });
  return {
    outcome: bugs.every((bug) => bug !== undefined) ? 'known-failure' : 'failed',
    message: findings.map(describe).join('\n\n'),
    findings,
  };
}
