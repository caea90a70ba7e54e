import { join } from 'node:path';
import { allChecks } from '../../suites/index.ts';
import { matcher, type Selection } from '../sdk/selection.ts';
import type { Target } from '../config/target.ts';
import type { Control } from '../sdk/control.ts';
import type { Fault } from '../sdk/fault.ts';
import { platformFor } from '../distributions/registry.ts';
import { groupBy } from '../process/grouping.ts';
import type { Results } from '../report/results.ts';
import { readResults } from '../report/search.ts';
import { folderOf } from '../report/target-folder.ts';
import { isFault } from './change-choice.ts';
import { judgeControl, type ControlProof } from './control-proof.ts';
import { combineChanges, shareClusters } from './fault-sharing.ts';
import { whenCoresAreIdle } from './idle-cores.ts';
import { planChecks } from './plan.ts';
import { isProven, judgeProof, type Proof } from './proof.ts';
import { runOneTarget } from './run-target.ts';
import type { RunContext, TargetRun } from './target-run.ts';

export interface Attempt {
  change: Fault | Control;
  target: Target;
}

/** An entry of proof.json. */
export type Proven = (Proof | ({ control: true } & ControlProof)) & {
  id: string;
  target: string;
  /** The other faults that its cluster had. */
  sharedWith?: string[];
  /** Of the run with the fault or the control, from the start of its cluster. */
  durationMs: number;
  /** Some run could not tell, so an objection may be the harness's trouble. */
  inDoubt: boolean;
};

const idsOf = (faults: Fault[]): string[] => faults.map(({ id }) => id);

export interface ProveOptions {
  selection: Selection;
  /** Takes over the runs in the output folder that need no repeating. */
  resume: boolean;
  /** Faults that do not disturb each other's checks are made on one cluster. */
  share: boolean;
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

/** No fault is ever undone to make room for the next: grants, tokens and decisions are cached, so that cannot be trusted. */
export async function prove(attempts: Attempt[], options: ProveOptions, context: RunContext): Promise<Proven[]> {
  const { selection, concurrency } = options;
  const limit = whenCoresAreIdle(options.jobs, context.signal);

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
    if (earlier && (await willDo(earlier))) return earlier;
    return limit((onChecksBegun) => {
      const onResult: RunContext['onResult'] = (target, result) => {
        onChecksBegun();
        context.onResult(target, result);
      };
      return runOneTarget({ ...targetRun, concurrency }, { ...context, onResult });
    });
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

  function controlRunOf(fault: Fault, target: Target): Promise<Results> | undefined {
    if (!fault.control) return undefined;
    const only = ownChecks(fault, target, selection);
    const run = { target: named(target, `${fault.id}-control`), change: fault.control };
    return obtain({ ...run, selection: { ...selection, only } }, isSound);
  }

  /** The faults are made on one cluster, at once. */
  async function proveFaults(faults: Fault[], target: Target): Promise<Proven[]> {
    const members = faults.map((fault) => ({ fault, controlRun: controlRunOf(fault, target) }));
    const judge = (faulty: Results): Promise<Proven[]> =>
      Promise.all(
        members.map(async ({ fault, controlRun }) => {
          const [healthy, control] = await Promise.all([healthyRun(target), controlRun]);
          const beside = faults.filter((other) => other !== fault);
          const runs = { healthy: healthy.checks, control: control?.checks, faulty: faulty.checks, beside };
          return {
            id: fault.id,
            target: target.name,
            ...judgeProof(fault, runs),
            ...(beside.length > 0 && { sharedWith: idsOf(beside) }),
            durationMs: faulty.durationMs ?? 0,
            inDoubt: [faulty, control, healthy].some((results) => results !== undefined && couldNotTell(results)),
          };
        }),
      );
    const [first, ...more] = idsOf(faults);
    const suffix = more.length === 0 ? `${first}` : `${first}-and-${more.length}-more`;
    const faultId = idsOf(faults).join(',');
    return judge(
      await obtain(
        { target: named(target, suffix), change: combineChanges(faults), faultId, selection },
        async (earlier) => earlier.target.fault === faultId && (await judge(earlier)).every(isProven),
      ),
    );
  }

  async function proveControl(control: Control, target: Target): Promise<Proven[]> {
    const judge = async (run: Results): Promise<ControlProof> =>
      judgeControl(control, (await healthyRun(target)).checks, run);
    const run = await obtain({ target: named(target, control.id), control, selection }, async (earlier) =>
      isProven(await judge(earlier)),
    );
    // An error with the control alone is what a control is there to find.
    const inDoubt = couldNotTell(await healthyRun(target));
    const durationMs = run.durationMs ?? 0;
    return [{ id: control.id, target: target.name, control: true, ...(await judge(run)), durationMs, inDoubt }];
  }

  // The controls take longest, so they come first, and no cluster runs alone for long at the end.
  const proofs = [
    ...attempts.flatMap(({ change, target }) => (isFault(change) ? [] : proveControl(change, target))),
    ...[...groupBy(attempts, ({ target }) => target.name).values()].flatMap((ofTarget) => {
      const faults = ofTarget.map(({ change }) => change).filter(isFault);
      const [{ target }] = ofTarget;
      const groups = options.share ? shareClusters(faults, allChecks, platformFor(target)) : faults.map((one) => [one]);
      return groups.map((group) => proveFaults(group, target));
    }),
  ];
  const all = await Promise.all(
    proofs.map(async (proof) => {
      for (const proven of await proof) options.onProven(proven);
      return proof;
    }),
  );
  const placeOf = ({ id, target }: Proven): number =>
    attempts.findIndex((attempt) => attempt.change.id === id && attempt.target.name === target);
  return all.flat().toSorted((a, b) => placeOf(a) - placeOf(b));
}
