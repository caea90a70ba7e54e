import { z } from 'zod';
import { globMatcher } from '../sdk/selection-glob.ts';
import { shortReasonOf } from './diagnosis-text.ts';
import { readDocument } from './document.ts';
import { groupBy } from '../process/grouping.ts';
import { type CheckResult, findingsOf, FORMAT, isFailing, keysOf, type Results, wasObserved } from './results.ts';
import { oneLine } from './text.ts';
import { verdictOf } from './verdict.ts';

const entrySchema = z.object({
  check: z.string().describe('The id of the check.'),
  finding: z.string().describe("The finding's key, or the whole message of a check that lists no findings."),
  reason: z.string().trim().min(1, 'say why this failure is accepted').describe('Why you accept it.'),
});
type Entry = z.infer<typeof entrySchema>;

const sectionSchema = z.object({
  name: z.string().max(1000).describe("A target's name, or a pattern in which `*` stands for any text."),
  knownFailures: z.array(entrySchema).default([]).describe('The findings that you accept.'),
  passed: z.array(z.string()).default([]).describe('The ids of the checks that passed. They must keep running.'),
});
type Section = z.infer<typeof sectionSchema>;

/** A way in which a run differs from its baseline, other than a failed check. */
type Mismatch = NonNullable<Results['baseline']>['departures'][number];

export const baselineSchema = z.object({
  format: z.literal(FORMAT).describe('The version of this format.'),
  targets: z
    .array(sectionSchema)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'a name is listed twice')
    .describe('One section for each target name.'),
});
export type Baseline = z.infer<typeof baselineSchema>;

export function readBaseline(path: string): Promise<Baseline> {
  return readDocument(path, 'baseline', baselineSchema);
}

/** `*` crosses a slash: an external cluster is named after its context, which may hold one. */
function sectionFor(baseline: Baseline, target: string): Section | undefined {
  return (
    baseline.targets.find(({ name }) => name === target) ??
    baseline.targets.find(({ name }) => name.includes('*') && globMatcher(name)(target))
  );
}

/** A failure is known only when the baseline holds every one of its findings. */
function accept(check: CheckResult, entries: Entry[]): CheckResult {
  if (!isFailing(check)) return check;
  const keys = keysOf(check);
  const accepted = entries
    .filter(({ finding }) => keys.has(finding))
    .map(({ finding, reason }) => ({ finding, reason }));
  if (accepted.length === 0) return check;
  const known = new Set(accepted.map(({ finding }) => finding)).size === keys.size;
  if (!known) return { ...check, accepted };
  // One class's accepted failure says nothing of another, of which the check could not tell.
  const unclear = (check.parts ?? []).filter(({ outcome }) => outcome === 'error');
  if (unclear.length === 0) return { ...check, accepted, outcome: 'known-failure' };
  const message = unclear.map((part) => `${part.name}: ${part.message}`).join('\n');
  return { ...check, accepted, outcome: 'error', message, findings: undefined };
}

/** Accepting a failure says nothing of the checks that it blocked. If they stayed skipped, the gate would pass unseen. */
function unlessBlockedByAccepted(check: CheckResult, acceptedIds: Set<string>): CheckResult {
  const { outcome, blockedBy = [], message } = check;
  if (outcome !== 'skipped' || blockedBy.length === 0 || !blockedBy.every((id) => acceptedIds.has(id))) return check;
  const headline = `Could not tell: the failure of ${blockedBy.join(', ')}, which the baseline accepts, kept this check from a verdict.`;
  return { ...check, outcome: 'error', message: [headline, ...message.split('\n').slice(1)].join('\n') };
}

function nowPasses({ check: id, finding }: Entry, check: CheckResult | undefined): Mismatch[] {
  // A failed check may have stopped before it could see the recorded finding, and it fails the gate anyway.
  if (check?.outcome !== 'passed' && check?.outcome !== 'known-failure') return [];
  if (keysOf(check).has(finding)) return [];
  const message = `The baseline's entry "${oneLine(finding, 120)}" now passes. Remove it, or it will hide a relapse.`;
  return [{ check: id, kind: 'now-passes', message }];
}

/** Whether a check that once passed has stopped running without the user's asking. An error speaks for itself. */
export function stoppedRunning(check: CheckResult | undefined): boolean {
  if (!check) return true;
  return check.leftOut !== 'not-selected' && (check.outcome === 'skipped' || check.outcome === 'unsupported');
}

function noLongerRuns(id: string, check: CheckResult | undefined): Mismatch[] {
  if (!stoppedRunning(check)) return [];
  const now = check ? `${check.outcome}. ${shortReasonOf(check)}`.trim() : 'not in the results.';
  return [{ check: id, kind: 'no-longer-runs', message: `Passed in the baseline, and is now ${now}` }];
}

export function applyBaseline(results: Results, baseline: Baseline): Results {
  if (verdictOf(results) === 'not run') return results;
  const section = sectionFor(baseline, results.target.name);
  if (!section) return { ...results, baseline: { covered: false, departures: [] } };
  const entries = groupBy(section.knownFailures, ({ check }) => check);
  const judged = results.checks.map((check) => accept(check, entries.get(check.id) ?? []));
  const acceptedIds = new Set(judged.filter(({ outcome }) => outcome === 'known-failure').map(({ id }) => id));
  const checks = judged.map((check) => unlessBlockedByAccepted(check, acceptedIds));
  const byId = new Map(checks.map((check) => [check.id, check]));
  const departures = [
    ...section.knownFailures.flatMap((entry) => nowPasses(entry, byId.get(entry.check))),
    ...section.passed.flatMap((id) => noLongerRuns(id, byId.get(id))),
  ];
  return { ...results, checks, baseline: { covered: true, departures } };
}

function entriesOf(check: CheckResult, { target }: Results, earlier: Entry[]): Entry[] {
  return findingsOf(check).flatMap(({ key, summary }) => {
    const reason = [...earlier, ...(check.accepted ?? [])].find(({ finding }) => finding === key)?.reason;
    // The suite itself knows this upstream bug, and in which release it ends.
    if (check.outcome === 'known-failure' && reason === undefined) return [];
    const seen = `Seen on ${target.distribution} ${target.version}. ${oneLine(summary)}`.trim();
    return [{ check: check.id, finding: key, reason: reason ?? seen }];
  });
}

function recordSection(name: string, runs: Results[], earlier: Section | undefined): Section {
  const earlierEntries = groupBy(earlier?.knownFailures ?? [], ({ check }) => check);
  const checks = runs.flatMap((run) => run.checks);
  const idsOf = (test: (check: CheckResult) => boolean): Set<string> =>
    new Set(checks.filter(test).map(({ id }) => id));
  const [observed, failing] = [idsOf(wasObserved), idsOf(isFailing)];
  // A partial run must not erase what is known of the checks that it did not judge.
  const unjudged = idsOf(
    ({ id, leftOut, outcome, blockedBy = [] }) =>
      !observed.has(id) && (leftOut === 'not-selected' || outcome === 'error' || blockedBy.length > 0),
  );
  const entries = [
    ...(earlier?.knownFailures ?? []).filter(({ check }) => !observed.has(check)),
    ...runs.flatMap((run) => run.checks.flatMap((check) => entriesOf(check, run, earlierEntries.get(check.id) ?? []))),
  ];
  const distinct = new Map(entries.map((entry) => [JSON.stringify([entry.check, entry.finding]), entry]));
  return {
    name,
    knownFailures: [...distinct].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry),
    passed: [
      ...(earlier?.passed ?? []).filter((id) => unjudged.has(id)),
      ...idsOf(({ id, outcome }) => outcome === 'passed' && !failing.has(id)),
    ].toSorted(),
  };
}

/** The baseline that accepts these runs. It keeps the earlier one's reasons, and its other targets. */
export function recordBaseline(all: Results[], earlier: Baseline = { format: FORMAT, targets: [] }): Baseline {
  const sections = new Map(earlier.targets.map((section) => [section.name, section]));
  const judged = all.filter(({ checks }) => checks.some(wasObserved));
  for (const [name, runs] of groupBy(judged, ({ target }) => sectionFor(earlier, target.name)?.name ?? target.name)) {
    sections.set(name, recordSection(name, runs, sections.get(name)));
  }
  return { format: FORMAT, targets: [...sections.values()] };
}
