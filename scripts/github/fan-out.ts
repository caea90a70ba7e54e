// The plan and merge steps of the reusable workflow.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { chooseTargets } from '../../harness/config/choice.ts';
import { UsageError } from '../../harness/process/usage-error.ts';
import type { Missing } from '../../harness/report/matrix.ts';
import type { Results } from '../../harness/report/results.ts';
import { gatherResults } from '../../harness/report/search.ts';
import { writeMatrix } from '../../harness/report/store.ts';
import { summary } from '../../harness/report/summary.ts';
import { folderOf } from '../../harness/report/target-folder.ts';
import { exitCodeOf } from '../../harness/report/verdict.ts';
import { withinLimit } from './annotations.ts';
import { targetFlags, type WorkflowInputs } from './inputs.ts';
import { addToSummary, annotate, setOutputs } from './runner.ts';

const MAX_JOBS = 256;

const jobsSchema = z.array(
  z.object({ target: z.string(), runner: z.string(), label: z.string(), artifact: z.string() }),
);
type Job = z.infer<typeof jobsSchema>[number];

export function jobsFor(targets: string[], runners: string[], name: string): Job[] {
  const count = targets.length * runners.length;
  if (count > MAX_JOBS) throw new UsageError(`That makes ${count} jobs, and GitHub allows ${MAX_JOBS}.`);
  return targets
    .flatMap((target) => runners.map((runner) => ({ target, runner })))
    .map(({ target, runner }, index) => ({
      target,
      runner,
      label: runners.length > 1 ? `${target} on ${runner}` : target,
      artifact: `${name}-job-${index + 1}-${folderOf(target)}`,
    }));
}

/** Refuses here what each of many jobs would refuse. */
export async function plan(inputs: WorkflowInputs): Promise<number> {
  const flags = targetFlags(inputs);
  const words = chooseTargets(inputs.targets, flags).targets.flatMap(({ rerun }) => rerun.slice(0, 1));
  for (const word of words) chooseTargets([word], flags);
  const jobs = jobsFor(words, inputs.runners, inputs.name);
  await setOutputs({ jobs: JSON.stringify(jobs) });
  return 0;
}

/** Goes by the plan and not by what was uploaded: a job that left nothing must show as missing. */
export async function merge(planned: string, artifacts: string, out: string): Promise<number> {
  if (planned === '') throw new UsageError('No target was run, because the plan failed.');
  const results: Results[] = [];
  const missing: Missing[] = [];
  for (const { label, artifact } of jobsSchema.parse(JSON.parse(planned))) {
    try {
      const found = await gatherResults([join(artifacts, artifact)]);
      results.push(...found.results);
      if (found.missing.length > 0) missing.push({ name: label, reason: 'Its job left no results. See its log.' });
    } catch (error) {
      // One broken artifact must not cost the matrix of the others.
      if (!(error instanceof UsageError)) throw error;
      missing.push({ name: label, reason: error.message });
    }
  }
  const { verdict } = await writeMatrix(out, results, missing);
  console.log(summary(results));
  annotate(
    ...withinLimit(missing.map(({ name, reason }) => ({ level: 'error', title: `${name}: missing`, message: reason }))),
  );
  await addToSummary(await readFile(join(out, 'matrix.md'), 'utf8'));
  await setOutputs({ verdict });
  return exitCodeOf(verdict);
}
