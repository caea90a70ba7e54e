import { z } from 'zod';
import type { TargetFlags } from '../../harness/config/flags.ts';
import { UsageError } from '../../harness/config/usage-error.ts';

const text = z.string().trim().default('');
/** The complaint leaves the value out: several lines are most likely a pasted kubeconfig. */
const line = text.refine((value) => !value.includes('\n'), 'must be one line. For a file, give its path');
const split = (separator: RegExp): z.ZodType<string[], string | undefined> =>
  text.transform((value) => [...new Set(value.split(separator).filter(Boolean))]);
const names = split(/[\s,]+/);
/** A glob may hold commas, and a path spaces. */
const globs = split(/\s+/);
const paths = split(/\s*\n\s*/);
/** Says what is under test. An expression that came out empty must not turn a candidate into a stock release. */
const subject = z
  .string()
  .trim()
  .min(1, 'is empty. Give it a value, or "none"')
  .optional()
  .transform((value) => (value === 'none' ? undefined : value));
/** A workflow's are booleans, and an action's text. */
const flag = z
  .union([z.boolean(), z.stringbool({ truthy: ['true'], falsy: ['false', ''] })], 'must be true or false')
  .default(false);
const artifactName = line.refine((value) => /^(\w[\w.+@-]{0,199})?$/.test(value), 'may hold letters, digits and .+@-_');

/** Each is the flag of `seatrial run` that has its name. */
const runFlags = {
  config: subject.pipe(line),
  image: subject.pipe(line),
  binaries: subject.pipe(line),
  'upgrade-from': line,
  'kubelet-version': line,
  kubeconfig: subject.pipe(line),
  context: line,
  'nomad-address': subject.pipe(line),
  disposable: flag,
  chart: subject.pipe(line),
  values: paths,
  manifests: subject.pipe(paths),
  'chart-namespace': line,
  baseline: line,
  only: globs,
  skip: globs,
  require: globs,
  quick: flag,
  fault: line,
  control: line,
  concurrency: line,
  'timeout-scale': line,
  verbose: flag,
};

/** Strict, because a runner only warns of a misspelt `image`, and stock would then pass in the candidate's place. */
export const actionInputs = z.strictObject({
  targets: names,
  ...runFlags,
  prebuilt: line,
  artifact: artifactName,
  upload: flag,
  summary: flag,
  cache: flag,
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

/** The reusable workflow's inputs, as `run` would get them. */
export function targetFlags(inputs: WorkflowInputs): TargetFlags & { config?: string } {
  const given = <Value extends string | string[]>(value: Value): Value | undefined =>
    value.length > 0 ? value : undefined;
  return {
    config: given(inputs.config),
    image: given(inputs.image),
    binaries: given(inputs.binaries),
    upgradeFrom: given(inputs['upgrade-from']),
    kubeletVersion: given(inputs['kubelet-version']),
    chart: given(inputs.chart),
    values: given(inputs.values),
    manifests: given(inputs.manifests),
    chartNamespace: given(inputs['chart-namespace']),
  };
}

/** `--name=value` and `--` keep a value that starts with a dash from becoming a flag. */
export function runArguments(inputs: ActionInputs): string[] {
  const flags = Object.entries(inputs).flatMap(([name, value]) => {
    if (!(name in runFlags) || !value) return [];
    return value === true ? [`--${name}`] : [value].flat().map((each) => `--${name}=${each}`);
  });
  return [...flags, '--', ...inputs.targets];
}
