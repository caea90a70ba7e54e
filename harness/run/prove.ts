import { join } from 'node:path';
import pLimit from 'p-limit';
import { allChecks } from '../../suites/index.ts';
import { matcher, type Selection } from '../checks/selection.ts';
import type { Target } from '../config/target.ts';
import type { Fault } from '../faults/fault.ts';
import type { Results } from '../report/results.ts';
import { readResults } from '../report/search.ts';
import { folderOf } from '../report/target-folder.ts';
import { planChecks } from './plan.ts';
import { judgeProof, type Proof } from './proof.ts';
import { runTrial, type Surroundings, type Trial } from './trial.ts';

export interface Attempt {
  fault: Fault;
  target: Target;
}

export interface Proven extends Attempt, Proof {
  /** Of the run with the fault, from the start of its cluster. */
  durationMs: number;
  /** Some run could not tell, so an objection may be the harness's trouble. */
  inDoubt: boolean;
}

export interface ProveOptions {
  selection: Selection;
  /** Takes over the runs in the output folder that need no repeating. */
  resume: boolean;
  jobs: number;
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

/** Each fault gets a cluster of its own: grants, tokens and decisions are cached, so undoing one cannot be trusted. */
export async function prove(attempts: Attempt[], options: ProveOptions, around: Surroundings): Promise<Proven[]> {
  const { selection } = options;
  const limit = pLimit(options.jobs);

  async function stored(trial: Trial & { target: Target }): Promise<Results | undefined> {
    if (!options.resume) return undefined;
    const [results] = await readResults([join(around.out, folderOf(trial.target.name))]).catch(() => []);
    const ran = results?.checks.filter(({ leftOut }) => leftOut === undefined).map(({ id }) => id) ?? [];
    const target = trial.change?.target?.(trial.target) ?? trial.target;
    return planChecks(allChecks, target, trial.selection).run.every(({ id }) => ran.includes(id)) ? results : undefined;
  }

  async function obtain(
    trial: Trial & { target: Target },
    willDo: (results: Results) => boolean | Promise<boolean>,
  ): Promise<Results> {
    const earlier = await stored(trial);
    return earlier && (await willDo(earlier)) ? earlier : limit(() => runTrial(trial, around));
  }

  const healthyRuns = new Map<string, Promise<Results>>();
  for (const { target } of attempts) {
    if (!healthyRuns.has(target.name)) healthyRuns.set(target.name, obtain({ target, selection }, isSound));
  }

  return Promise.all(
    attempts.map(async (attempt) => {
      const { fault, target } = attempt;
      const named = (suffix: string): Target => ({ ...target, name: `${target.name}-${suffix}` });
      const controlRun =
        fault.control &&
        obtain(
          {
            target: named(`${fault.id}-control`),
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
        { target: named(fault.id), change: fault, faultId: fault.id, selection },
        async (earlier) => (await judge(earlier)).objections.length === 0,
      );
      const runs = [faulty, await controlRun, await healthyRuns.get(target.name)];
      const inDoubt = runs.some((results) => results !== undefined && couldNotTell(results));
      const proven = { ...attempt, ...(await judge(faulty)), durationMs: faulty.durationMs ?? 0, inDoubt };
      options.onProven(proven);
      return proven;
    }),
  );
}
