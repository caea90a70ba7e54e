import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { deploymentSchema } from '../sdk/deployment.ts';
import { testGroupSchema } from './test-plan.ts';

export const INPUT_VARIABLE = 'SEATRIAL_PLAYWRIGHT_INPUT';

const inputSchema = z.object({
  /** The target's name. */
  target: z.string(),
  deployment: deploymentSchema,
  groups: z.array(testGroupSchema),
  /** The ids of the checks to run. */
  checks: z.array(z.string()),
  /** The folders of the user's own checks. */
  suites: z.array(z.string()),
  /** Checks at once. Default: all. */
  concurrency: z.number().optional(),
  timeouts: z.record(z.string(), z.number()),
  /** The Unix socket on which the command answers. */
  socket: z.string(),
  /** The user's reporters: names of Playwright's, and absolute paths. */
  reporters: z.array(z.string()),
  /** Where those write. */
  reportsDirectory: z.string(),
  /** Playwright empties its output folder, so it gets one of its own. */
  outputDirectory: z.string(),
});

/** What the command writes to a file for Playwright's processes. */
export type Input = z.infer<typeof inputSchema>;

export function readInput(): Input {
  const path = process.env[INPUT_VARIABLE];
  if (path === undefined) throw new Error('Checks are started by `seatrial run`, which owns the cluster.');
  return inputSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
}
