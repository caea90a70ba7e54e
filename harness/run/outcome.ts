import semver from 'semver';
import type { CheckInfo, KnownBug } from '../sdk/check.ts';
import type { Platform } from '../sdk/connection.ts';
import { describeFindings } from '../report/diagnosis-text.ts';
import { isFailedOrError, type Observation } from '../report/results.ts';

interface Release {
  platform: Platform;
  version: string;
  kubeletVersion?: string | undefined;
}

interface Circumstances<Result> {
  release: Release;
  /** Whether the baseline accepts this failure. */
  isAccepted?: (failure: Result) => boolean;
  /** The checks that this one depends on whose outcome is `failed`. */
  failedPrerequisites?: string[];
}

function hasBug({ platform, version, kubeletVersion = version }: Release, bug: KnownBug): boolean {
  // A release candidate or a distribution's suffix has the bugs of its release.
  const release = semver.coerce(bug.in === 'kubelet' ? kubeletVersion : version)?.version ?? '';
  return bug.platform === platform && semver.satisfies(release, bug.versions);
}

function withKnownBugs<Result extends Observation>(result: Result, known: KnownBug[]): Result {
  const { findings: found = [] } = result;
  const bugs = found.map(({ key }) => known.find((bug) => bug.finding === key));
  if (!bugs.some(Boolean)) return result;
  const findings = found.map((finding, index) => {
    const bug = bugs[index];
    if (!bug) return finding;
    const facts = { ...finding.facts, known: `a bug of releases ${bug.versions}: ${bug.reference}` };
    return { ...finding, facts, fix: 'Move to a release that has the upstream fix.' };
  });
  const outcome = bugs.every(Boolean) ? 'known-failure' : 'failed';
  return { ...result, outcome, message: describeFindings(findings), findings };
}

export function blocked<Result extends Observation>(result: Result, blockedBy: string[]): Result {
  const own = result.message === '' ? '' : `\nWhat it met itself: ${result.message.split('\n')[0]}`;
  const message = `Blocked by the failure of ${blockedBy.join(', ')}.${own}`;
  return { ...result, outcome: 'skipped', findings: undefined, blockedBy, message };
}

/** Whether the failure of a prerequisite would explain the result. */
export function mayBeBlocked(result: Observation): boolean {
  return isFailedOrError(result) || result.blockedBy !== undefined;
}

/** The one place where an outcome is decided: observation, then known bug, then baseline, then blocking. */
export function decideOutcome<Result extends Observation>(
  { knownBugs = [] }: Pick<CheckInfo, 'knownBugs'>,
  observed: Result,
  { release, isAccepted, failedPrerequisites = [] }: Circumstances<Result>,
): Result {
  const result = withKnownBugs(
    observed,
    knownBugs.filter((bug) => hasBug(release, bug)),
  );
  if (result.outcome === 'failed' && isAccepted?.(result)) return { ...result, outcome: 'known-failure' };
  if (!mayBeBlocked(result) || failedPrerequisites.length === 0) return result;
  // The check that it took for the cause is itself blocked by these.
  return blocked(result.blockedBy ? { ...result, message: '' } : result, failedPrerequisites);
}
