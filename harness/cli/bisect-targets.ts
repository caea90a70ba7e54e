import { chooseTargets } from '../config/choice.ts';
import { isExternal, type AnyTarget, type Target } from '../config/target.ts';
import { platformFor } from '../distributions/registry.ts';
import { UsageError } from '../process/usage-error.ts';
import { releasesBetween } from '../run/bisect-releases.ts';
import { planChecks } from '../run/plan.ts';
import type { Check } from '../sdk/check.ts';
import { exclusion, type Selection } from '../sdk/selection.ts';
import type { CheckingOptions } from './selection-options.ts';

/** The targets that `written` names, with the releases between them if they are two stock releases of one distribution. */
export function withReleasesBetween(named: AnyTarget[], written: string[], options: CheckingOptions): AnyTarget[] {
  // A target of the configuration is named as it is written, and a stock release never is.
  const [first, last] = named.filter(
    (target, place): target is Target =>
      !isExternal(target) && target.name.toLowerCase() !== written[place]?.toLowerCase(),
  );
  if (named.length !== 2 || !first || first.distribution !== last?.distribution) return named;
  const between = releasesBetween(first, last);
  return between.length === 0 ? named : [first, ...chooseTargets(between, options).targets, last];
}

/** Refuses targets on which the selected checks could never be compared. */
export function requireComparable(targets: AnyTarget[], checks: Check[], selection: Selection): void {
  const [first] = targets;
  const other = first && targets.find((target) => platformFor(target) !== platformFor(first));
  if (first && other) {
    throw new UsageError(`${first.name} and ${other.name} are of different platforms. Bisect Kubernetes or Nomad.`);
  }
  const plans = targets.map((target) => ({ name: target.name, ...planChecks(checks, target, selection) }));
  const selected = checks.filter((check) => exclusion(selection)(check) === undefined);
  if (selected.some((check) => plans.filter(({ run }) => run.includes(check)).length > 1)) return;
  const [reason = '--skip or --quick leaves out all that --only selects.'] = selected.flatMap(({ id }) =>
    plans.flatMap(({ name, leftOut }) =>
      leftOut.filter((result) => result.id === id).map(({ message }) => `${id} does not run on ${name}: ${message}`),
    ),
  );
  throw new UsageError(`No selected check can run on two of these targets. ${reason}`);
}
