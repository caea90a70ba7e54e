// What users of a built checkout can depend on, as lists of lines. scripts/pin-release.ts stores them for a release.
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execaNode } from 'execa';
import { z } from 'zod';
import { readAction, readWorkflow } from './github/definitions.ts';

const manifestSchema = z.object({
  bin: z.object({ seatrial: z.string() }),
  exports: z.looseObject({ '.': z.string() }),
});

const keySchema = z.object({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  enum: z.array(z.unknown()).optional(),
  anyOf: z.array(z.unknown()).default([]),
  oneOf: z.array(z.unknown()).default([]),
  properties: z.record(z.string(), z.unknown()).default({}),
  additionalProperties: z.unknown().optional(),
  items: z.unknown().optional(),
});

/** Commands that end at once. They run beside results of release 0.1.0, with no container engine. */
const QUICK_COMMANDS = [
  '--version',
  'launch',
  'explain attach/attachment-is-created',
  'explain nothing',
  'run minikube',
  'run nomad --only cloud --out OUT',
  'doctor',
  'clean',
  'matrix results/failing --out OUT',
  'matrix results/failing --expect absent --out OUT',
  'matrix absent --out OUT',
  'baseline results/failing --out OUT/baseline.json',
  'baseline results/no-engine --out OUT/baseline.json',
  'diff results/kind-1.34 results/kind-1.34',
  'diff results/kind-1.34 results/failing',
  'diff results/kind-1.34 results/no-engine',
];

const firstGroups = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap(([, group]) => group ?? []);

async function readJson(...path: string[]): Promise<unknown> {
  return JSON.parse(await readFile(join(...path), 'utf8'));
}

async function readAll(folder: string, wanted: RegExp): Promise<string> {
  const files = (await readdir(folder, { recursive: true })).filter((file) => wanted.test(file));
  return (await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')))).join('\n');
}

/** `targets[].workers: integer`, and a line for each value of an enumeration. */
function configurationKeys(schema: unknown, path: string): string[] {
  const { data: key } = keySchema.safeParse(schema);
  if (key === undefined) return [];
  const forms = key.enum?.map((value) => JSON.stringify(value)) ?? [key.type ?? []].flat();
  return [
    ...(path === '' ? [] : forms.map((form) => `${path}: ${form}`)),
    ...[...key.anyOf, ...key.oneOf].flatMap((choice) => configurationKeys(choice, path)),
    ...Object.entries(key.properties).flatMap(([name, each]) =>
      configurationKeys(each, path ? `${path}.${name}` : name),
    ),
    ...configurationKeys(key.additionalProperties, `${path}.*`),
    ...configurationKeys(key.items, `${path}[]`),
  ];
}

async function commandLine(program: string, samples: string): Promise<Record<string, string[]>> {
  const scratch = await mkdtemp(join(tmpdir(), 'seatrial-surface-'));
  const env = { DOCKER_HOST: `unix://${scratch}/absent.sock`, SEATRIAL_CACHE: join(scratch, 'cache'), TMPDIR: scratch };
  const printed = async (...args: string[]): Promise<string> =>
    (await execaNode(program, args, { cwd: samples, env })).stdout;
  const ids = async (what: string): Promise<string[]> =>
    z
      .array(z.object({ id: z.string() }))
      .parse(JSON.parse(await printed('list', what, '--json')))
      .map(({ id }) => id);
  try {
    const commands = firstGroups(await printed('--help'), /^ {2}(?!help )([a-z]+) /gm);
    const flags = [];
    for (const command of commands) {
      const written = firstGroups(await printed(command, '--help'), /^ {2}(?:-\w, )?(--[\w-]+(?: <)?)/gm);
      flags.push(...written.map((flag) => `${command} ${flag.replace('<', 'VALUE')}`));
    }
    const exitCodes = [];
    for (const [index, line] of QUICK_COMMANDS.entries()) {
      const args = line.split(' ').map((word) => word.replace('OUT', join(scratch, String(index))));
      const { exitCode } = await execaNode(program, args, { cwd: samples, env, reject: false });
      exitCodes.push(`${line}: ${exitCode}`);
    }
    return {
      commands,
      flags,
      exitCodes,
      checks: await ids('checks'),
      faults: await ids('faults'),
      targets: await ids('targets'),
    };
  } finally {
    await rm(scratch, { recursive: true });
  }
}

async function packageExports(root: string, entry: string): Promise<Record<string, string[]>> {
  const file = join(root, entry.replace(/\.js$/, '.d.ts'));
  const own = await readFile(file, 'utf8');
  const included = firstGroups(own, /^export \* from '(.*)\.ts'/gm).map((path) =>
    readFile(join(file, '..', `${path}.d.ts`), 'utf8'),
  );
  const declarations = [own, ...(await Promise.all(included))].join('\n');
  const values = Object.keys(await import(pathToFileURL(join(root, entry)).href));
  const names = firstGroups(declarations, /^export (?:type )?\{(.*?)\}/gms).flatMap((list) =>
    firstGroups(list, /(\w+)\s*(?:,|$)/g),
  );
  return { values, types: names.filter((name) => !values.includes(name)) };
}

/** `samples` is the folder of release 0.1.0 under scripts/releases. */
export async function publicSurface(root: string, samples: string): Promise<Record<string, string[]>> {
  const { bin, exports } = manifestSchema.parse(await readJson(root, 'package.json'));
  const folders = ['harness', 'suites'].map((folder) => readAll(join(root, folder), /(?<!\.test)\.ts$/));
  const sources = (await Promise.all(folders)).join('\n');
  const documented = new Set(firstGroups(await readAll(join(root, 'docs'), /\.md$/), /`\$?([A-Z][A-Z_]+)[`=]/g));
  const action = readAction(join(root, 'action.yml'));
  const workflow = readWorkflow(join(root, '.github/workflows/conformance.yml')).on.workflow_call;
  const surface = {
    ...(await commandLine(join(root, bin.seatrial), samples)),
    variables: firstGroups(sources, /\benv(?:ironment)?(?:\.|\['|, ')([A-Z_]+)\b/g).filter((name) =>
      documented.has(name),
    ),
    configuration: configurationKeys(await readJson(root, 'seatrial.schema.json'), ''),
    entryPoints: Object.keys(exports),
    ...(await packageExports(root, exports['.'])),
    fixtures: firstGroups(sources, /^(?:export|  ) ?interface \w*Fixtures\b(.*?)^\}/gms).flatMap((members) =>
      firstGroups(members, /^ {2,4}(?:readonly )?(\w+)[:(<]/gm),
    ),
    actionInputs: Object.keys(action.inputs),
    actionOutputs: Object.keys(action.outputs),
    workflowInputs: Object.entries(workflow?.inputs ?? {}).map(([name, { type }]) => `${name}: ${type}`),
    workflowOutputs: Object.keys(workflow?.outputs ?? {}),
  };
  return Object.fromEntries(Object.entries(surface).map(([part, lines]) => [part, [...new Set(lines)].toSorted()]));
}
