import { stripVTControlCharacters } from 'node:util';
import semver from 'semver';
import type { CheckInfo, KnownBug } from '../checks/check.ts';
import type { Platform } from '../checks/connection.ts';
import type { Finding } from '../checks/finding.ts';
import { withoutGeneratedNames } from '../checks/scope.ts';
import { Failure, NoVerdict } from '../checks/verdict.ts';
import { labelled } from './labelled.ts';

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

function findingsIn(thrown: unknown): Finding[] | undefined {
  if (thrown instanceof Failure) {
    // Of several with one cause the first stands: tables put their fullest case first.
    return thrown.findings.filter((one, index, all) => all.findIndex(({ key }) => key === one.key) === index);
  }
  if (!(thrown instanceof Error && 'matcherResult' in thrown)) return undefined;
  const text = stripVTControlCharacters(thrown.message).replaceAll(/\n+/g, '\n');
  return [{ key: `expectation: ${withoutGeneratedNames(text).replaceAll(/\s+/g, ' ')}`, summary: text }];
}

/** The outcome of a check that threw. Only an observation fails a cluster: anything else is "could not tell". */
export function judge(check: CheckInfo, thrown: unknown, cluster: Release): Judgment {
  if (thrown instanceof NoVerdict) return { outcome: thrown.outcome, message: thrown.message };
  const found = findingsIn(thrown);
  if (!found) return { outcome: 'error', message: thrown instanceof Error ? thrown.message : String(thrown) };

  const bugs = found.map(({ key }) => check.knownBugs?.find((bug) => bug.finding === key && hasBug(cluster, bug)));
  const findings = found.map((finding, index) => {
    const bug = bugs[index];
    if (!bug) return { ...finding, fix: finding.fix ?? check.fix };
    const facts = { ...finding.facts, known: `a bug of releases ${bug.versions}: ${bug.reference}` };
    return { ...finding, facts, fix: 'Move to a release that has the upstream fix.' };
  });
  return {
    outcome: bugs.every((bug) => bug !== undefined) ? 'known-failure' : 'failed',
    message: findings.map(describe).join('\n\n'),
    findings,
  };
}
