import { z } from 'zod';
import { type Finding, findingSchema } from '../sdk/finding.ts';

export const FORMAT = 1;

export const outcomes = ['passed', 'failed', 'known-failure', 'unsupported', 'skipped', 'error'] as const;
export type Outcome = (typeof outcomes)[number];

export const checkResultSchema = z.object({
  id: z.string().describe('The id of the check.'),
  outcome: z.enum(outcomes).describe('How the check ended.'),
  message: z.string().default('').describe('The whole diagnosis, the reason, or what was observed.'),
  durationMs: z.number().nonnegative().default(0).describe('How long the check took.'),
  title: z.string().optional().describe('What the check promises.'),
  findings: z
    .array(findingSchema)
    .optional()
    .describe('Each wrong thing that it saw: a `key` that is the same in every run, a `summary`, `facts` and a `fix`.'),
  parts: z
    .array(z.object({ name: z.string(), outcome: z.enum(outcomes), message: z.string() }))
    .optional()
    .describe('The `name`, `outcome` and `message` of each StorageClass or plugin, before any baseline is applied.'),
  advice: z.array(z.string()).optional().describe('Remarks that do not change the outcome.'),
  evidence: z.string().optional().describe('The evidence folder, relative to the folder of results.json.'),
  csiDriver: z.string().optional().describe('The CSI driver that this check used.'),
  blockedBy: z.array(z.string()).optional().describe('The failed checks because of which this one is skipped.'),
  unstarted: z
    .array(z.string())
    .optional()
    .describe('The workloads, or Nomad plugins, that this check saw unable to start.'),
  leftOut: z.enum(['not-selected', 'other-platform']).optional().describe('Why the check was never started.'),
  required: z.boolean().optional().describe('Whether `--require` matched the check.'),
  accepted: z
    .array(z.object({ finding: z.string(), reason: z.string() }))
    .optional()
    .describe('The key of each `finding` that the baseline accepts, with its `reason`.'),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

const leftoverSchema = z.object({ object: z.string(), reason: z.string() });
/** Something that the run made and could not remove, and why. It changes no verdict. */
export type Leftover = z.infer<typeof leftoverSchema>;

const targetSchema = z.object({
  name: z.string().describe('The name of the target.'),
  label: z.string().optional().describe('What `--label` called the run.'),
  distribution: z.string().describe('The distribution of the cluster.'),
  version: z.string().describe('The version that the cluster reported, or the one asked for if none started.'),
  origin: z
    .enum(['stock', 'own', 'running'])
    .optional()
    .describe('A stock release, your own build or settings, or an external cluster.'),
  upgradedFrom: z.string().optional().describe('The version before an upgrade.'),
  kubeletVersion: z.string().optional().describe("The version of the workers' kubelets, if it is older."),
  csiDriver: z.string().optional().describe("The run's first choice of CSI driver."),
  cloudSource: z
    .enum(['chart', 'manifests'])
    .optional()
    .describe('Present if the cloud checks took your chart or manifests.'),
  fault: z.string().optional().describe('The id of the fault that was applied.'),
  control: z.string().optional().describe('The id of the control that was applied.'),
  architecture: z.string().optional().describe('The architecture of the nodes.'),
  images: z
    .array(z.object({ reference: z.string(), id: z.string(), origin: z.string() }))
    .optional()
    .describe('The `reference`, `id` and `origin` of each image.'),
  settings: z.array(z.string()).optional().describe('Every setting that seatrial changed in the distribution.'),
});

const comparisonSchema = z.object({
  covered: z.boolean().describe('Whether the baseline names this target.'),
  departures: z
    .array(z.object({ check: z.string(), kind: z.enum(['now-passes', 'no-longer-runs']), message: z.string() }))
    .describe('Each has a `check`, a `kind` (`now-passes` or `no-longer-runs`) and a `message`.'),
});

export const resultsSchema = z.object({
  format: z.literal(FORMAT).describe('The version of this format.'),
  target: targetSchema.describe('What was checked.'),
  notRun: z.string().optional().describe('Why no cluster was started.'),
  startedAt: z.string().optional().describe('When the run began.'),
  durationMs: z.number().nonnegative().optional().describe('How long the run took.'),
  baseline: comparisonSchema.optional().describe('Present if a baseline was applied.'),
  leftovers: z
    .array(leftoverSchema)
    .optional()
    .describe('Each `object` that could not be removed, with the `reason`. They change no verdict.'),
  fixes: z
    .array(z.string())
    .optional()
    .describe('The files of the fixes in YAML, relative to the folder of results.json.'),
  checks: z
    .array(checkResultSchema)
    .superRefine((checks, context) => {
      const seen = new Set<string>();
      for (const { id } of checks) {
        if (seen.has(id)) context.addIssue({ code: 'custom', message: `${id} is listed twice` });
        seen.add(id);
      }
    })
    .describe('The result of each check.'),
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

/** What a check itself saw. */
export type Observation = Pick<CheckResult, 'outcome' | 'message' | 'findings' | 'blockedBy' | 'unstarted'>;

/** The outcomes that fail a step, and that the failure of a prerequisite explains. */
export function isFailedOrError({ outcome }: Observation): boolean {
  return outcome === 'failed' || outcome === 'error';
}
