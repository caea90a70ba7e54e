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

export type Prerequisite = Observation & { id: string };

interface Circumstances<Result> {
  release: Release;
  /** Whether the baseline accepts this failure. */
  isAccepted?: (failure: Result) => boolean;
  /** The results of the checks that this one depends on. */
  prerequisites?: Prerequisite[];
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
  const own = result.message === '' ? '' : `\nWhat this check saw: ${result.message.split('\n')[0]}`;
  const message = `Blocked by the failure of ${blockedBy.join(', ')}.${own}`;
  return { ...result, outcome: 'skipped', findings: undefined, blockedBy, message };
}

/** Whether the failure of a prerequisite would explain the result. */
export function mayBeBlocked(result: Observation): boolean {
  return isFailedOrError(result) || result.blockedBy !== undefined;
}

/** Workloads that cannot start explain a check that could not finish, and a failure whose every finding names one of them. */
function explains({ outcome, unstarted }: Prerequisite, result: Observation): boolean {
  if (unstarted === undefined) return outcome === 'failed';
  if (outcome !== 'failed' && outcome !== 'skipped') return false;
  return (result.findings ?? []).every((finding) => unstarted.some((name) => JSON.stringify(finding).includes(name)));
}

/** The workload lacks its image through no fault of the cluster, so neither is this one. */
function withoutImage<Result extends Observation>(result: Result, { id, message }: Prerequisite): Result {
  const own = result.findings?.map(({ summary }) => summary).join('\n') ?? result.message;
  return {
    ...result,
    outcome: 'error',
    findings: undefined,
    blockedBy: undefined,
    message: `${own}\n${id} was skipped: ${message}`,
  };
}

/** The one place where an outcome is decided: observation, then known bug, then baseline, then blocking. */
export function decideOutcome<Result extends Observation>(
  { knownBugs = [] }: Pick<CheckInfo, 'knownBugs'>,
  observed: Result,
  { release, isAccepted, prerequisites = [] }: Circumstances<Result>,
): Result {
  const result = withKnownBugs(
    observed,
    knownBugs.filter((bug) => hasBug(release, bug)),
  );
  if (result.outcome === 'failed' && isAccepted?.(result)) return { ...result, outcome: 'known-failure' };
  if (!mayBeBlocked(result)) return result;
  // If a check that it blames has findings of its own, workloads that cannot start are not the cause.
  const hasCause = prerequisites.some((one) => result.blockedBy?.includes(one.id) && one.findings);
  const causes = prerequisites.filter((one) => !(hasCause && one.unstarted) && explains(one, result));
  const failed = causes.filter(({ outcome }) => outcome === 'failed').map(({ id }) => id);
  // The check that it took for the cause is itself blocked by these.
  if (failed.length > 0) return blocked(result.blockedBy ? { ...result, message: '' } : result, failed);
  return causes[0] ? withoutImage(result, causes[0]) : result;
}
