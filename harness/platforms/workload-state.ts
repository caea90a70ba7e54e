import { limitMs } from '../process/timeouts.ts';
import type { WorkloadName } from '../sdk/add-ons.ts';
import type { StartProblem } from './kubernetes/diagnosis/workload-start.ts';

/** How far a workload has come, on either platform. */
export interface WorkloadState extends WorkloadName {
  /** Absent when it runs steadily, or has ended well. */
  problem?: StartProblem | undefined;
  /** The pod or the allocation that has the problem. */
  instance?: string | undefined;
  /** When it last came up. Infinity while it is on its way, and 0 if it is not. Others may be failing until then. */
  upAt: number;
  /** What is worth knowing, and no fault. */
  remark?: string | undefined;
}

export const late = (says: string, seen: string): StartProblem => ({
  kind: 'late',
  key: 'not ready',
  says,
  seen,
  certain: false,
});

/** The `upAt` of what has been starting since then. It may itself wait for what is broken, so others' verdicts do not wait for ever. */
export function whileStarting(since: number, now: number): number {
  return now - since < limitMs('dependency') ? Infinity : 0;
}

/** A program that fails runs for a while too. One that has failed before must outlive that run, within reason. */
export function isSteady(ranMs: number, previousRunMs = 0): boolean {
  return ranMs >= limitMs('settling') + Math.min(previousRunMs, limitMs('dependency') / 2);
}

/** Judges each workload twice: for when it came up, and then knowing when all the others did. */
export function judgeTogether<T, State extends WorkloadState>(
  workloads: T[],
  judge: (workload: T, settledAt: number) => State,
): State[] {
  const times = workloads.map((workload) => judge(workload, Infinity).upAt);
  return workloads.map((workload, index) => judge(workload, Math.max(0, ...times.toSpliced(index, 1))));
}

export function cannotStart({ problem }: WorkloadState): boolean {
  return problem?.certain === true;
}

/** Whether more waiting would tell no more: all are up, or some cannot start and the rest have had their time. */
export function isDecided(states: WorkloadState[]): boolean {
  const open = states.filter((state) => state.problem && !cannotStart(state));
  const isOverdue = ({ problem, upAt }: WorkloadState): boolean =>
    (problem?.kind === 'late' || problem?.kind === 'host') && upAt === 0;
  return open.length === 0 || (states.some(cannotStart) && open.every(isOverdue));
}

export function titleOfWorkload({ kind, namespace, name }: WorkloadName): string {
  return `${kind} ${namespace}/${name}`;
}

export function describeWorkload(state: WorkloadState): string {
  const { problem } = state;
  return `${titleOfWorkload(state)} ${problem ? `${problem.says} (${problem.seen})` : 'is up'}`;
}
