// As much of GitHub's action and workflow syntax as the lint and the workflow simulator read.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';

const scalar = z.union([z.string(), z.boolean(), z.number()]);
const values = z.record(z.string(), scalar).optional();
const outputs = z.record(z.string(), z.object({ value: z.string() }));

const stepSchema = z.looseObject({
  id: z.string().optional(),
  if: z.string().optional(),
  run: z.string().optional(),
  uses: z.string().optional(),
  with: values,
  env: values,
});
export type Step = z.infer<typeof stepSchema>;

const actionSchema = z.object({
  inputs: z.record(z.string(), z.object({ default: z.string().default('') })),
  outputs,
  runs: z.object({ steps: z.array(stepSchema) }),
});

const callSchema = z.object({
  inputs: z.record(z.string(), z.object({ type: z.enum(['string', 'boolean']), default: scalar.optional() })),
  outputs,
});

const workflowSchema = z.object({
  on: z.object({ workflow_call: callSchema.optional() }),
  permissions: values,
  jobs: z.record(
    z.string(),
    z.object({
      if: z.string().optional(),
      permissions: values,
      with: values,
      outputs: values,
      strategy: z.object({ matrix: z.record(z.string(), z.unknown()) }).optional(),
      steps: z.array(stepSchema).default([]),
    }),
  ),
});

export function readAction(path: string): z.infer<typeof actionSchema> {
  return actionSchema.parse(parse(readFileSync(path, 'utf8')));
}

export function readWorkflow(path: string): z.infer<typeof workflowSchema> {
  return workflowSchema.parse(parse(readFileSync(path, 'utf8')));
}
