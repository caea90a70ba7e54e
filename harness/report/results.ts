import { z } from 'zod';
import { type Finding, findingSchema } from '../sdk/finding.ts';

export const FORMAT = 1;

export const outcomes = ['passed', 'failed', 'known-failure', 'unsupported', 'skipped', 'error'] as const;
export type Outcome = (typeof outcomes)[number];

export const checkResultSchema = z.object({
  id: z.string(),
  outcome: z.enum(outcomes),
  /** The whole diagnosis, the reason, or what was observed. */
  message: z.string().default(''),
  durationMs: z.number().nonnegative().default(0),
  title: z.string().optional(),
  findings: z.array(findingSchema).optional(),
  advice: z.array(z.string()).optional(),
  /** The evidence folder, relative to the folder that holds results.json. */
  evidence: z.string().optional(),
  /** The CSI driver that this check used. */
  csiDriver: z.string().optional(),
  /** Set when the check is skipped because these checks failed. */
  blockedBy: z.array(z.string()).optional(),
  /** Why the check was never started: it was not selected, or it is a promise of the other platform. */
  leftOut: z.enum(['not-selected', 'other-platform']).optional(),
  /** Set when the run required this check to run. */
  required: z.boolean().optional(),
  /** The baseline's reason for each finding that it accepts, by the finding's key. */
  accepted: z.array(z.object({ finding: z.string(), reason: z.string() })).optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

const mismatchSchema = z.object({
  check: z.string(),
  kind: z.enum(['now-passes', 'no-longer-runs']),
  message: z.string(),
});
/** A way in which a run differs from its baseline, other than a failed check. */
export type BaselineMismatch = z.infer<typeof mismatchSchema>;

const leftoverSchema = z.object({ object: z.string(), reason: z.string() });
/** Something that the run made and could not remove, and why. It changes no verdict. */
export type Leftover = z.infer<typeof leftoverSchema>;

export const resultsSchema = z.object({
  format: z.literal(FORMAT),
  target: z.object({
    name: z.string(),
    distribution: z.string(),
    /** As the cluster reported it; the version asked for when none started. */
    version: z.string(),
    /** A release as its makers ship it, the user's own build or settings, or a cluster that seatrial did not start. */
    origin: z.enum(['stock', 'own', 'running']).optional(),
    /** The version that the cluster started as, before it was upgraded in place. */
    upgradedFrom: z.string().optional(),
    /** The version of the workers' kubelets, where it is not `version`. */
    kubeletVersion: z.string().optional(),
    csiDriver: z.string().optional(),
    fault: z.string().optional(),
    /** The id of the control that made this cluster unusual but healthy. */
    control: z.string().optional(),
    architecture: z.string().optional(),
    images: z.array(z.object({ reference: z.string(), id: z.string(), origin: z.string() })).optional(),
    /** Every setting that seatrial changed in the distribution. */
    settings: z.array(z.string()).optional(),
  }),
  /** Why no cluster was started for this target. */
  notRun: z.string().optional(),
  startedAt: z.string().optional(),
  durationMs: z.number().nonnegative().optional(),
  /** Set when a baseline was applied. `covered` is false when it says nothing of this target. */
  baseline: z.object({ covered: z.boolean(), departures: z.array(mismatchSchema) }).optional(),
  /** What could not be removed, and why. */
  leftovers: z.array(leftoverSchema).optional(),
  checks: z.array(checkResultSchema).superRefine((checks, context) => {
    const seen = new Set<string>();
    for (const { id } of checks) {
      if (seen.has(id)) context.addIssue({ code: 'custom', message: `${id} is listed twice` });
      seen.add(id);
    }
  }),
});
export type Results = z.infer<typeof resultsSchema>;

export function isFailing(check: CheckResult): boolean {
  return check.outcome === 'failed' || check.outcome === 'known-failure';
}

/** Whether the check saw how the cluster behaves. */
export function wasObserved(check: CheckResult): boolean {
  return check.outcome === 'passed' || isFailing(check) || (check.outcome === 'unsupported' && !check.leftOut);
}

/** Why a check fails. Where it lists no findings, its whole message is the one finding. */
export function findingsOf(check: CheckResult): Finding[] {
  if (!isFailing(check)) return [];
  if (check.findings?.length) return check.findings;
  const message = check.message.trim();
  return [{ key: message, summary: message }];
}

export function keysOf(check: CheckResult): Set<string> {
  return new Set(findingsOf(check).map(({ key }) => key));
}
