import { join } from 'node:path';
import pLimit from 'p-limit';
import { allChecks } from '../../suites/index.ts';
import { matcher, type Selection } from '../sdk/selection.ts';
import type { Target } from '../config/target.ts';
import type { Control } from '../sdk/control.ts';
import type { Fault } from '../sdk/fault.ts';
import type { Results } from '../report/results.ts';
import { readResults } from '../report/search.ts';
import { folderOf } from '../report/target-folder.ts';
import { isFault } from './change-choice.ts';
import { judgeControl, type ControlProof } from './control-proof.ts';
import { planChecks } from './plan.ts';
import { judgeProof, type Proof } from './proof.ts';
import { runOneTarget } from './run-target.ts';
import type { RunContext, TargetRun } from './target-run.ts';

export interface Attempt {
  change: Fault | Control;
  target: Target;
}

type Judged = (Proof | ({ control: true } & ControlProof)) & {
  /** Of the run with the fault or the control, from the start of its cluster. */
  durationMs: number;
  /** Some run could not tell, so an objection may be the harness's trouble. */
  inDoubt: boolean;
};

/** An entry of proof.json. */
export type Proven = { id: string; target: string } & Judged;

export interface ProveOptions {
  selection: Selection;
  /** Takes over the runs in the output folder that need no repeating. */
  resume: boolean;
  jobs: number;
  concurrency?: number | undefined;
  onProven: (proven: Proven) => void;
}

/** The fault's own checks, of those that the selection runs on the target. */
export function ownChecks(fault: Fault, target: Target, selection: Selection): string[] {
  return planChecks(allChecks, fault.target?.(target) ?? target, selection)
    .run.map(({ id }) => id)
    .filter((id) => matcher(fault.breaks)(id));
}

const couldNotTell = ({ checks }: Results): boolean => checks.some(({ outcome }) => outcome === 'error');
const isSound = (results: Results): boolean =>
  !couldNotTell(results) && results.checks.every(({ outcome }) => outcome !== 'failed');

/** Each fault and control gets a cluster of its own: grants, tokens and decisions are cached, so undoing one cannot be trusted. */
export async function prove(attempts: Attempt[], options: ProveOptions, context: RunContext): Promise<Proven[]> {
  const { selection, concurrency } = options;
  const limit = pLimit(options.jobs);

  async function stored(targetRun: TargetRun & { target: Target }): Promise<Results | undefined> {
    if (!options.resume) return undefined;
    const [results] = await readResults([join(context.out, folderOf(targetRun.target.name))]).catch(() => []);
    const ran = results?.checks.filter(({ leftOut }) => leftOut === undefined).map(({ id }) => id) ?? [];
    const target = (targetRun.change ?? targetRun.control)?.target?.(targetRun.target) ?? targetRun.target;
    return planChecks(allChecks, target, targetRun.selection).run.every(({ id }) => ran.includes(id))
      ? results
      : undefined;
  }

  async function obtain(
    targetRun: TargetRun & { target: Target },
    willDo: (results: Results) => boolean | Promise<boolean>,
  ): Promise<Results> {
    const earlier = await stored(targetRun);
    return earlier && (await willDo(earlier))
      ? earlier
      : limit(() => runOneTarget({ ...targetRun, concurrency }, context));
  }

  const healthyRuns = new Map<string, Promise<Results>>();
  function healthyRun(target: Target): Promise<Results> {
    const run = healthyRuns.get(target.name) ?? obtain({ target, selection }, isSound);
    healthyRuns.set(target.name, run);
    return run;
  }
  // These are asked for first, so that they come first in the queue.
  for (const { target } of attempts) void healthyRun(target);

  const named = (target: Target, suffix: string): Target => ({ ...target, name: `${target.name}-${suffix}` });

  async function proveFault(fault: Fault, target: Target): Promise<Judged> {
    const only = ownChecks(fault, target, selection);
    const controlRun =
      fault.control &&
      obtain(
        { target: named(target, `${fault.id}-control`), change: fault.control, selection: { ...selection, only } },
        isSound,
      );
    const judge = async ({ checks: faulty }: Results): Promise<Proof> =>
      judgeProof(fault, { healthy: (await healthyRun(target)).checks, control: (await controlRun)?.checks, faulty });
    const faulty = await obtain(
      { target: named(target, fault.id), change: fault, faultId: fault.id, selection },
      async (earlier) => (await judge(earlier)).objections.length === 0,
    );
    const runs = [faulty, await controlRun, await healthyRun(target)];
    const inDoubt = runs.some((results) => results !== undefined && couldNotTell(results));
    return { ...(await judge(faulty)), durationMs: faulty.durationMs ?? 0, inDoubt };
  }

  async function proveControl(control: Control, target: Target): Promise<Judged> {
    const judge = async (run: Results): Promise<ControlProof> =>
      judgeControl(control, (await healthyRun(target)).checks, run);
    const run = await obtain(
      { target: named(target, control.id), control, selection },
      async (earlier) => (await judge(earlier)).objections.length === 0,
    );
    // An error with the control alone is what a control is there to find.
    const inDoubt = couldNotTell(await healthyRun(target));
    return { control: true, ...(await judge(run)), durationMs: run.durationMs ?? 0, inDoubt };
  }

  return Promise.all(
    attempts.map(async ({ change, target }) => {
      const judged = await (isFault(change) ? proveFault(change, target) : proveControl(change, target));
      const proven = { id: change.id, target: target.name, ...judged };
      options.onProven(proven);
      return proven;
    }),
  );
}
