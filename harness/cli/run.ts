import { requireStarted, type Choice } from '../config/choice.ts';
import type { FlagValues, RUN_FLAGS } from '../config/flag-table.ts';
import { isExternal, type AnyTarget } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Control } from '../sdk/control.ts';
import { findControl, findFault, isFault, requireFits } from '../run/change-choice.ts';
import type { Fault } from '../sdk/fault.ts';
import { makeOutputFolder } from '../report/files.ts';
import { acceptance } from '../run/acceptance.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { chooseReporters } from '../playwright/user-reporters.ts';
import { choose } from './choose.ts';
import { preflight } from './preflight.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';

export type RunOptions = CheckingOptions & FlagValues<typeof RUN_FLAGS>;

/** Of the default targets, those that the fault or the control can be made on. One that the user chose has to fit. */
function targetsFor({ targets, optional }: Choice, change: Fault | Control | undefined): AnyTarget[] {
  if (!change) return targets;
  const chosen = targets
    .map((target) => requireStarted(target, isFault(change) ? '--fault' : '--control'))
    .filter(({ distribution }) => !optional || change.distributions.includes(distribution));
  for (const target of chosen) requireFits(change, target);
  return chosen;
}

/** Finds every mistake that it can before it loads what starts a cluster, so that they are reported at once. */
export async function run(written: string[], options: RunOptions): Promise<number> {
  const { out, keep, concurrency, label } = options;
  const choice = await choose(written, options);
  const { optional, suites } = choice;
  const fault = options.fault === undefined ? undefined : findFault(options.fault);
  const control = options.control === undefined ? undefined : findControl(options.control);
  const targets = targetsFor(choice, fault ?? control);
  const selection = selectionOf(options, await loadChecks(suites));
  if (keep && targets.every(isExternal)) {
    throw new UsageError(
      '--keep is for clusters that seatrial starts. On an external one it removes all that it made.',
    );
  }
  const accept = await acceptance(options.baseline);
  const reporters = await chooseReporters(options.reporter);
  await preflight(targets);
  await makeOutputFolder(out);

  const targetRuns = targets.map((target) => ({
    target,
    label,
    suites,
    optional,
    change: fault,
    faultId: fault?.id,
    control,
    selection,
    concurrency,
    keep,
    reporters,
  }));
  return (await import('./run-targets.ts')).runTargets(targetRuns, accept, options);
}
