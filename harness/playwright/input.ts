import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { connectionSchema } from '../sdk/connection.ts';
import { deploymentSchema } from '../sdk/deployment.ts';

export const ASSIGNMENT_VARIABLE = 'SEATRIAL_ASSIGNMENT';

const assignmentSchema = z.object({
  connection: connectionSchema,
  deployment: deploymentSchema,
  /** The ids of the checks to run. */
  checks: z.array(z.string()),
  /** The folders of the user's own checks. */
  suites: z.array(z.string()),
  /** Checks at once. Default: all. */
  concurrency: z.number().optional(),
  timeouts: z.record(z.string(), z.number()),
  /** The Unix socket on which the command answers its workers. */
  socket: z.string(),
  evidenceDirectory: z.string(),
  /** Playwright empties its output folder, so it gets one of its own. */
  outputDirectory: z.string(),
});

/** All that a Playwright process is told. */
export type Assignment = z.infer<typeof assignmentSchema>;

export function readAssignment(): Assignment {
  const path = process.env[ASSIGNMENT_VARIABLE];
  if (path === undefined) throw new Error('Checks are started by `seatrial run`, which owns the cluster.');
  return assignmentSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
}
