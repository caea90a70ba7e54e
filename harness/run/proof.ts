import { matcher } from '../sdk/selection.ts';
import type { Exception, Fault } from '../sdk/fault.ts';
import type { CheckResult } from '../report/results.ts';

export interface Proof {
  /** The fault's own checks that failed. */
  red: string[];
  /** The checks that those failures blocked. */
  blocked: string[];
  /** The longest time that one of the fault's own checks took to fail. */
  slowestMs: number;
  /** Why this is no proof. Empty when it is one. */
  objections: string[];
}

export function isProven({ objections }: Pick<Proof, 'objections'>): boolean {
  return objections.length === 0;
}

export interface Runs {
  healthy: CheckResult[];
  /** The fault's own checks on its control, where it has one. */
  control?: CheckResult[];
  faulty: CheckResult[];
  /** The other faults that the cluster of `faulty` had. */
  beside?: Fault[];
}

export function brief(result: CheckResult | undefined): string {
  return result ? `${result.outcome} (${result.message.split('\n')[0]})` : 'absent';
}

/** Whether the check has no verdict, for the reason that one of the exceptions declares for it. */
export function isExcepted({ id, outcome, message, blockedBy }: CheckResult, exceptions: Exception[] = []): boolean {
  return (
    !blockedBy &&
    exceptions.some((one) => matcher(one.checks)(id) && one.outcome === outcome && one.reason.test(message))
  );
}

/** Whether the fault accounts for the result, which then says nothing about another fault on the same cluster. */
function accountsFor({ breaks, exceptions }: Fault, result: CheckResult): boolean {
  return [result.id, ...(result.blockedBy ?? [])].some(matcher(breaks)) || isExcepted(result, exceptions);
}

/** Whether the runs show that the fault turns its checks red, for its own reason, and no others. */
export function judgeProof(fault: Fault, { healthy, control = healthy, faulty, beside = [] }: Runs): Proof {
  const isOwn = matcher(fault.breaks);
  const own = faulty.filter(({ id, leftOut }) => isOwn(id) && leftOut !== 'other-platform');
  const tried = own.filter(({ leftOut }) => leftOut === undefined);
  const red = tried.filter(({ outcome }) => outcome === 'failed');
  const objections = tried.length === 0 ? ['None of its checks ran.'] : [];

  for (const result of tried) {
    const before = control.find(({ id }) => id === result.id);
    if (before?.outcome !== 'passed')
      objections.push(`${result.id} must pass without the fault, and is ${brief(before)}.`);
    if (result.outcome !== 'failed') objections.push(`${result.id} must fail with the fault, and is ${brief(result)}.`);
    for (const { key } of result.findings ?? []) {
      if (!fault.causes.some((cause) => cause.test(key)))
        objections.push(`${result.id} names an unrelated cause: ${key}`);
    }
  }
  // What a check that was not selected would have said cannot be asked for.
  if (red.length === own.length) {
    const diagnosis = red.map(({ message }) => message.replaceAll(/^(rerun|evidence) .*$/gm, '')).join('\n');
    const missing = fault.names.filter((name) => !name.test(diagnosis));
    objections.push(...missing.map((name) => `The diagnosis does not name ${String(name)}.`));
  }

  const others = faulty.filter(({ id, leftOut }) => !isOwn(id) && leftOut === undefined);
  const blocked = others.filter(({ blockedBy }) => blockedBy?.some(isOwn));
  for (const result of others.filter((one) => ![fault, ...beside].some((each) => accountsFor(each, one)))) {
    const before = healthy.find(({ id }) => id === result.id);
    // A fault may bring what a check needs, and the healthy target lacks: a class to judge, a release to upgrade from.
    const isNew = before?.outcome === 'unsupported' && result.outcome === 'passed';
    const kept =
      before?.leftOut === 'not-selected' ? result.outcome !== 'failed' : isNew || result.outcome === before?.outcome;
    if (result.outcome === 'error' || !kept) {
      objections.push(`${result.id} was ${before?.outcome ?? 'absent'}, and with the fault is ${brief(result)}.`);
    }
  }
  const slowestMs = Math.max(0, ...red.map(({ durationMs }) => durationMs));
  return { red: red.map(({ id }) => id), blocked: blocked.map(({ id }) => id), slowestMs, objections };
}
