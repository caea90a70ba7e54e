import { matcher } from '../sdk/selection.ts';
import type { Control } from '../sdk/control.ts';
import type { CheckResult, Results } from '../report/results.ts';
import { brief, isExcepted } from './proof.ts';

export interface ControlProof {
  /** The checks that have the outcome of the plain target, or that only the control runs and that pass. */
  kept: string[];
  /** The checks that have no verdict, as the control declares. */
  excepted: string[];
  /** Why the control has not passed. Empty when it has. */
  objections: string[];
}

const keysOf = ({ findings = [] }: CheckResult): string => JSON.stringify(findings.map(({ key }) => key).toSorted());

function isKept(result: CheckResult, before: CheckResult | undefined): boolean {
  if (result.outcome === 'error' || result.blockedBy) return false;
  // A control may bring what a check needs and the plain target lacks, such as a class to judge.
  if (before?.leftOut === 'not-selected') return result.outcome === 'passed';
  const isNew = before?.outcome === 'unsupported';
  return (
    (isNew && result.outcome === 'passed') || (result.outcome === before?.outcome && keysOf(result) === keysOf(before))
  );
}

/** Whether the run with the control kept every outcome of the plain target, but for those that it declares. */
export function judgeControl(control: Control, healthy: CheckResult[], run: Results): ControlProof {
  const proof: ControlProof = { kept: [], excepted: [], objections: [] };
  const tried = run.checks.filter(({ leftOut }) => leftOut === undefined);
  for (const result of tried) {
    const { id } = result;
    const before = healthy.find((one) => one.id === id);
    const exception = control.exceptions?.find(({ checks }) => matcher(checks)(id));
    if (!exception) {
      if (isKept(result, before)) proof.kept.push(id);
      else proof.objections.push(`${id} was ${before?.outcome ?? 'absent'}, and with the control is ${brief(result)}.`);
    } else if (isExcepted(result, [exception])) {
      proof.excepted.push(id);
    } else {
      proof.objections.push(
        `${id} must be ${exception.outcome} with ${String(exception.reason)}, and is ${brief(result)}.`,
      );
    }
  }
  if (tried.length === 0) proof.objections.push('No check ran.');
  if (control.tookEffect?.({ settings: run.target.settings ?? [], checks: tried }) === false) {
    proof.objections.push('The checks that ran never met what is unusual about the control. Select more of them.');
  }
  proof.objections.push(...(run.leftovers ?? []).map(({ object, reason }) => `${object} was left behind: ${reason}`));
  return proof;
}
