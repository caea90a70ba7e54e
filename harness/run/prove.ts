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
import { judgeControl, type ControlProof } from './control-proof.ts';
import { planChecks } from './plan.ts';
import { judgeProof, type Proof } from './proof.ts';
import { runOneTarget, type Surroundings, type TargetRun } from './run-target.ts';

export interface Attempt {
  fault: Fault;
  target: Target;
}

export interface ControlAttempt {
  control: Control;
  target: Target;
}

interface Measured {
  /** Of the run with the fault or the control, from the start of its cluster. */
  durationMs: number;
  /** Some run could not tell, so an objection may be the harness's trouble. */
  inDoubt: boolean;
}

export type ProvenFault = Attempt & Proof & Measured;
export type ProvenControl = ControlAttempt & ControlProof & Measured;
export type Proven = ProvenFault | ProvenControl;

export interface ProveOptions {
  selection: Selection;
  /** Takes over the runs in the output folder that need no repeating. */
  resume: boolean;
  jobs: number;
  concurrency?: number | undefined;
  onProven: (proven: Proven) => void;
}

/** The fault's own checks, of those that the selection runs on the target. */
export function ownChecks({ fault, target }: Attempt, selection: Selection): string[] {
  return planChecks(allChecks, fault.target?.(target) ?? target, selection)
    .run.map(({ id }) => id)
    .filter((id) => matcher(fault.breaks)(id));
}

const couldNotTell = ({ checks }: Results): boolean => checks.some(({ outcome }) => outcome === 'error');
const isSound = (results: Results): boolean =>
  !couldNotTell(results) && results.checks.every(({ outcome }) => outcome !== 'failed');

/** Each fault and control gets a cluster of its own: grants, tokens and decisions are cached, so undoing one cannot be trusted. */
export async function prove(
  attempts: (Attempt | ControlAttempt)[],
  options: ProveOptions,
  around: Surroundings,
): Promise<Proven[]> {
  const { selection, concurrency } = options;
  const limit = pLimit(options.jobs);

  async function stored(targetRun: TargetRun & { target: Target }): Promise<Results | undefined> {
    if (!options.resume) return undefined;
    const [results] = await readResults([join(around.out, folderOf(targetRun.target.name))]).catch(() => []);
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
      : limit(() => runOneTarget({ ...targetRun, concurrency }, around));
  }

  const healthyRuns = new Map<string, Promise<Results>>();
  for (const { target } of attempts) {
    if (!healthyRuns.has(target.name)) healthyRuns.set(target.name, obtain({ target, selection }, isSound));
  }

  const named = (target: Target, suffix: string): Target => ({ ...target, name: `${target.name}-${suffix}` });

  async function proveFault(attempt: Attempt): Promise<ProvenFault> {
    const { fault, target } = attempt;
    const controlRun =
      fault.control &&
      obtain(
        {
          target: named(target, `${fault.id}-control`),
          change: fault.control,
          selection: { ...selection, only: ownChecks(attempt, selection) },
        },
        isSound,
      );
    const judge = async ({ checks }: Results): Promise<Proof> =>
      judgeProof(fault, {
        healthy: (await healthyRuns.get(target.name))?.checks ?? [],
        control: (await controlRun)?.checks,
        faulty: checks,
      });
    const faulty = await obtain(
      { target: named(target, fault.id), change: fault, faultId: fault.id, selection },
      async (earlier) => (await judge(earlier)).objections.length === 0,
    );
    const runs = [faulty, await controlRun, await healthyRuns.get(target.name)];
    const inDoubt = runs.some((results) => results !== undefined && couldNotTell(results));
    return { ...attempt, ...(await judge(faulty)), durationMs: faulty.durationMs ?? 0, inDoubt };
  }

  async function proveControl(attempt: ControlAttempt): Promise<ProvenControl> {
    const { control, target } = attempt;
    const healthy = healthyRuns.get(target.name);
    const judge = async (run: Results): Promise<ControlProof> =>
      judgeControl(control, (await healthy)?.checks ?? [], run);
    const run = await obtain(
      { target: named(target, control.id), control, selection },
      async (earlier) => (await judge(earlier)).objections.length === 0,
    );
    const plain = await healthy;
    // An error with the control alone is what a control is there to find.
    const inDoubt = plain === undefined || couldNotTell(plain);
    return { ...attempt, ...(await judge(run)), durationMs: run.durationMs ?? 0, inDoubt };
  }

  return Promise.all(
    attempts.map(async (attempt) => {
      const proven = await ('fault' in attempt ? proveFault(attempt) : proveControl(attempt));
      options.onProven(proven);
      return proven;
    }),
  );
}
