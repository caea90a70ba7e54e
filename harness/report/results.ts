import { z } from 'zod';
import { findingSchema } from '../checks/finding.ts';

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
});
export type CheckResult = z.infer<typeof checkResultSchema>;

export const resultsSchema = z.object({
  format: z.literal(FORMAT),
  target: z.object({
    name: z.string(),
    distribution: z.string(),
    /** As the cluster reported it; the version asked for when none started. */
    version: z.string(),
    csiDriver: z.string().optional(),
    fault: z.string().optional(),
    architecture: z.string().optional(),
    images: z.array(z.object({ reference: z.string(), id: z.string(), origin: z.string() })).optional(),
    /** Every setting that seatrial changed in the distribution. */
    settings: z.array(z.string()).optional(),
  }),
  /** Why no cluster was started for this target. */
  notRun: z.string().optional(),
  startedAt: z.string().optional(),
  durationMs: z.number().nonnegative().optional(),
  checks: z.array(checkResultSchema),
});
export type Results = z.infer<typeof resultsSchema>;
