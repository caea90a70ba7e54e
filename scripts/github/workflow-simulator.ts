// Plays GitHub's runner for the tests: it executes the `run` steps of action.yml and conformance.yml as they are
// written, and replaces the third-party actions with local folders.
import { existsSync, mkdirSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { runInNewContext } from 'node:vm';
import { z } from 'zod';
import { $, glob } from 'zx';
import { readAction, readWorkflow, type Step } from './definitions.ts';

type Values = Record<string, string>;
type Contexts = Record<string, unknown>;

/** What the simulated workflow's `job` context says of where it comes from. */
const SOURCE = { workflow_repository: 'example/seatrial', workflow_sha: 'f'.repeat(40) };

export interface StepResult {
  ok: boolean;
  outputs: Values;
}

/** GitHub's expressions are JavaScript but for their paths, which may hold dashes and lead nowhere. */
function evaluate(expression: string, contexts: Contexts): unknown {
  const at = (path: string): unknown =>
    path.split('.').reduce<unknown>((value, key) => Reflect.get(Object(value), key), contexts) ?? '';
  const script = expression.replaceAll(/\b(inputs|steps|needs|jobs?|matrix)(\.[\w-]+)*/g, "at('$&')");
  const functions = { toJSON: JSON.stringify, fromJSON: JSON.parse, always: () => true, cancelled: () => false };
  return runInNewContext(script, { at, ...functions });
}

const bare = (expression: string): string => expression.replace(/^\$\{\{(.*)\}\}$/s, '$1');

function expand(values: Step['with'], contexts: Contexts): Values {
  return mapValues(values ?? {}, (value) =>
    String(value).replaceAll(/\$\{\{(.*?)\}\}/gs, (_, expression: string) => String(evaluate(expression, contexts))),
  );
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

/** A condition that asks nothing about the status holds only while all is well. */
function isDue(condition = 'true', allWell: boolean, contexts: Contexts): boolean {
  return (allWell || /always\(|cancelled\(/.test(condition)) && Boolean(evaluate(bare(condition), contexts));
}

export class WorkflowSimulator {
  /** All that the steps printed. */
  log = '';
  summary = '';
  /** The paths that were saved, by key. */
  readonly caches = new Map<string, string>();
  /** One folder for each artifact. */
  readonly artifacts: string;
  /** The repository of the workflow that calls ours. */
  readonly repository: string;
  readonly #folder: string;
  readonly #seatrial: string;

  constructor(folder: string, seatrial = resolve()) {
    this.#folder = folder;
    this.#seatrial = seatrial;
    this.artifacts = join(folder, 'artifacts');
    this.repository = join(folder, 'repository');
    for (const each of [this.artifacts, this.repository]) mkdirSync(each, { recursive: true });
  }

  async action(given: Values, workspace = this.repository, path = this.#seatrial): Promise<StepResult> {
    const { inputs, outputs, runs } = readAction(join(path, 'action.yml'));
    const contexts = { inputs: { ...mapValues(inputs, (input) => input.default), ...given } };
    const wanted = mapValues(outputs, ({ value }) => value);
    return this.#steps(runs.steps, wanted, contexts, workspace, { GITHUB_ACTION_PATH: path });
  }

  /** The jobs run one after another, in the order of the file. */
  async workflow(given: Record<string, string | boolean>): Promise<StepResult> {
    const { on, jobs } = readWorkflow(join(this.#seatrial, '.github/workflows/conformance.yml'));
    const defaults = mapValues(
      on.workflow_call?.inputs ?? {},
      (input) => input.default ?? (input.type === 'string' && ''),
    );
    const needs: Record<string, StepResult> = {};
    const contexts = { inputs: { ...defaults, ...given }, needs, job: SOURCE };
    let ok = true;
    for (const [name, job] of Object.entries(jobs)) {
      if (!isDue(job.if, ok, contexts)) continue;
      const include = job.strategy ? evaluate(bare(z.string().parse(job.strategy.matrix['include'])), contexts) : [{}];
      for (const matrix of z.array(z.unknown()).parse(include)) {
        const workspace = await fs.mkdtemp(join(this.#folder, `${name}-`));
        needs[name] = await this.#steps(job.steps, job.outputs, { ...contexts, matrix }, workspace, {});
        ok &&= needs[name].ok;
      }
    }
    const wanted = mapValues(on.workflow_call?.outputs ?? {}, ({ value }) => value);
    return { ok, outputs: expand(wanted, { jobs: needs }) };
  }

  async #steps(
    all: Step[],
    wanted: Step['with'],
    given: Contexts,
    workspace: string,
    env: Values,
  ): Promise<StepResult> {
    const steps: Record<string, StepResult & { outcome: string }> = {};
    const contexts = { ...given, steps };
    let ok = true;
    for (const step of all) {
      if (!isDue(step.if, ok, contexts)) continue;
      const result: StepResult = await (step.uses === undefined
        ? this.#run(step.run ?? '', workspace, { ...env, ...expand(step.env, contexts) })
        : this.#use(step.uses, expand(step.with, contexts), workspace));
      if (step.id) steps[step.id] = { ...result, outcome: result.ok ? 'success' : 'failure' };
      ok &&= result.ok;
    }
    return { ok, outputs: expand(wanted, contexts) };
  }

  async #run(script: string, cwd: string, variables: Values): Promise<StepResult> {
    const temp = await fs.mkdtemp(join(this.#folder, 'step-'));
    const files = { GITHUB_OUTPUT: join(temp, 'output'), GITHUB_STEP_SUMMARY: join(temp, 'summary') };
    for (const file of Object.values(files)) await fs.writeFile(file, '');
    const runner = { CI: 'true', GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: cwd, RUNNER_TEMP: temp };
    const shell = $({ cwd, env: { ...process.env, ...runner, ...files, ...variables }, nothrow: true, quiet: true });
    const { ok, stdall } = await shell`bash --noprofile --norc -eo pipefail -c ${script}`;
    this.log += stdall;
    this.summary += await fs.readFile(files.GITHUB_STEP_SUMMARY, 'utf8');
    const written = (await fs.readFile(files.GITHUB_OUTPUT, 'utf8')).matchAll(/^([\w-]+)<<(.+)\n([^]*?)\n\2$/gm);
    return { ok, outputs: Object.fromEntries([...written].map(([, name, , value]) => [name, value])) };
  }

  async #use(uses: string, inputs: Values, workspace: string): Promise<StepResult> {
    if (uses.startsWith('./')) return this.action(inputs, workspace, join(workspace, uses));
    const { name = '', pattern, key = '', path = '.', repository, ref } = inputs;
    const here = resolve(workspace, path);
    const outputs: Values = {};
    switch (uses.replace(/@.*/, '')) {
      case 'actions/checkout':
        if (repository === SOURCE.workflow_repository && ref === SOURCE.workflow_sha) {
          await fs.symlink(this.#seatrial, here);
        } else {
          await fs.cp(this.repository, here, { recursive: true });
        }
        break;
      case 'actions/cache/restore':
        outputs['cache-hit'] = String(this.caches.has(key));
        break;
      case 'actions/cache/save':
        this.caches.set(key, path);
        break;
      case 'actions/upload-artifact':
        await fs.rm(join(this.artifacts, name), { recursive: true, force: true });
        if (existsSync(here)) await fs.cp(here, join(this.artifacts, name), { recursive: true });
        break;
      case 'actions/download-artifact':
        for (const each of pattern
          ? await glob(pattern, { cwd: this.artifacts, onlyFiles: false, expandDirectories: false })
          : [name]) {
          await fs.cp(join(this.artifacts, each), here, { recursive: true });
        }
        break;
      default:
        throw new Error(`The simulator cannot run ${uses}.`);
    }
    return { ok: true, outputs };
  }
}
