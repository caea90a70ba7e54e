import { Command } from 'commander';
import { z } from 'zod';
import {
  CONFIG_FLAG,
  dashed,
  optionsOf,
  RUN_FLAGS,
  TARGET_FLAGS,
  type Flag,
  type FlagValues,
} from '../../harness/config/flag-table.ts';
import { UsageError } from '../../harness/process/usage-error.ts';

const text = z.string().trim().default('');
/** The complaint leaves the value out: several lines are most likely a pasted kubeconfig. */
const line = text.refine((value) => !value.includes('\n'), 'must be one line. For a file, give its path');
const split = (separator: RegExp): z.ZodType<string[], string | undefined> =>
  text.transform((value) => [...new Set(value.split(separator).filter(Boolean))]);
const names = split(/[\s,]+/);
/** A glob may hold commas, and a path spaces. */
const globs = split(/\s+/);
const paths = split(/\s*\n\s*/);
/** An expression that came out empty must not turn a candidate into a stock release. */
const subject = z
  .string()
  .trim()
  .min(1, 'is empty. Give it a value, or "none"')
  .optional()
  .transform((value) => (value === 'none' ? undefined : value));
/** A workflow's are booleans, and an action's text. */
const boolean = z
  .union([z.boolean(), z.stringbool({ truthy: ['true'], falsy: ['false', ''] })], 'must be true or false')
  .default(false);
const artifactName = line.refine((value) => /^(\w[\w.+@-]{0,199})?$/.test(value), 'may hold letters, digits and .+@-_');

/** Flags of `run` that the action does not have. */
const NOT_IN_ACTION = ['jobs', 'keep', 'reporter'];
/** The reusable workflow takes no secrets, so it reaches no external cluster. Nor does it change a cluster. */
const NOT_IN_WORKFLOW = ['kubeconfig', 'context', 'nomad-address', 'disposable', 'fault', 'control'];
/** These say what is under test. */
const SUBJECTS = ['config', 'image', 'binaries', 'kubeconfig', 'nomad-address', 'chart', 'manifests'];

/** The inputs that stand for the flag of `seatrial run` that has their name. */
export const flagInputs = Object.entries<Flag>(RUN_FLAGS).flatMap(([key, flag]) => {
  const name = dashed(key);
  const input = { ...flag, name, isSubject: SUBJECTS.includes(name), inWorkflow: !NOT_IN_WORKFLOW.includes(name) };
  return NOT_IN_ACTION.includes(name) ? [] : [input];
});

const runFlags = Object.fromEntries(
  flagInputs.map(({ name, value, repeats, isSubject }): [string, z.ZodType] => {
    if (value === undefined) return [name, boolean];
    const schema: z.ZodType<unknown, string | undefined> = !repeats ? line : value === 'glob' ? globs : paths;
    return [name, isSubject ? subject.pipe(schema) : schema];
  }),
);

/** Strict, because a runner only warns of a misspelt `image`, and stock would then pass in the candidate's place. */
export const actionInputs = z.strictObject({
  targets: names,
  ...runFlags,
  prebuilt: line,
  artifact: artifactName,
  upload: boolean,
  summary: boolean,
  cache: boolean,
});
export type ActionInputs = z.infer<typeof actionInputs>;

export const workflowInputs = z.object({
  targets: names,
  ...runFlags,
  runners: names.refine(({ length }) => length > 0, 'must name a runner'),
  name: artifactName.refine(Boolean, 'must not be empty'),
});
export type WorkflowInputs = z.infer<typeof workflowInputs>;

/** Inputs arrive as one JSON document in the environment, so no shell ever reads them. */
export function parseInputs<Inputs>(schema: z.ZodType<Inputs>, json: string): Inputs {
  const parsed = schema.safeParse(JSON.parse(json));
  if (parsed.success) return parsed.data;
  const complaints = parsed.error.issues.map((issue) =>
    issue.code === 'unrecognized_keys'
      ? `There is no input ${issue.keys.join(' or ')}.`
      : `The input ${issue.path.join('.')} ${issue.message}.`,
  );
  throw new UsageError(complaints.join('\n'));
}

/** `--name=value` keeps a value that starts with a dash from becoming a flag. */
export function flagArguments(inputs: Record<string, unknown>, names = Object.keys(runFlags)): string[] {
  return names.flatMap((name) =>
    [inputs[name] || []].flat().map((value) => (typeof value === 'string' ? `--${name}=${value}` : `--${name}`)),
  );
}

export function runArguments(inputs: ActionInputs): string[] {
  return [...flagArguments(inputs), '--', ...inputs.targets];
}

/** The reusable workflow's inputs that choose targets, as `run` would get them. */
export function targetFlags(inputs: WorkflowInputs): FlagValues<typeof CONFIG_FLAG & typeof TARGET_FLAGS> {
  const table = { ...CONFIG_FLAG, ...TARGET_FLAGS };
  const command = new Command();
  for (const option of optionsOf(table)) command.addOption(option);
  return command.parse(flagArguments(inputs, Object.keys(table).map(dashed)), { from: 'user' }).opts();
}
