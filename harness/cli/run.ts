import { chooseTargets, requireStarted, type Choice } from '../config/choice.ts';
import type { TargetFlags } from '../config/flags.ts';
import { isRunning, type Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import { findFault, requireFits } from '../faults/choice.ts';
import type { Fault } from '../faults/fault.ts';
import { makeOutputFolder } from '../report/files.ts';
import { acceptance } from '../run/acceptance.ts';
import { loadChecks } from '../runner/suites.ts';
import { preflight } from './preflight.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';

export interface RunOptions extends CheckingOptions, TargetFlags {
  fault?: string;
  baseline?: string;
  keep?: boolean;
}

/** Of the default targets, those of the fault's distributions. One that the user chose has to fit. */
function faultyTargets({ targets, optional }: Choice, fault: Fault): Target[] {
  const chosen = targets
    .map((target) => requireStarted(target, '--fault'))
    .filter(({ distribution }) => !optional || fault.distributions.includes(distribution));
  for (const target of chosen) requireFits(fault, target);
  return chosen;
}

/** Finds every mistake that it can before it loads what starts a cluster, so that they are reported at once. */
export async function run(written: string[], options: RunOptions): Promise<number> {
  const { out, keep } = options;
  const choice = chooseTargets(written, options);
  const { optional, suites } = choice;
  const fault = options.fault === undefined ? undefined : findFault(options.fault);
  const targets = fault ? faultyTargets(choice, fault) : choice.targets;
  const selection = selectionOf(options, await loadChecks(suites));
  if (keep && targets.every(isRunning)) {
    throw new UsageError('--keep is for clusters that seatrial starts. On a running one it removes all that it made.');
  }
  const accept = await acceptance(options.baseline);
  await preflight(targets);
  await makeOutputFolder(out);

  const trials = targets.map((target) => ({
    target,
    suites,
    optional,
    change: fault,
    faultId: fault?.id,
    selection,
    keep,
  }));
  return (await import('./trials.ts')).runTrials(trials, accept, options);
}
