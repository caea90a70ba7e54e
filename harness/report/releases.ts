import coerce from 'semver/functions/coerce.js';
import { groupBy } from './grouping.ts';
import { type CheckResult, isFailing, type Outcome, type Results } from './results.ts';

/** A behaviour that differs between two neighbouring releases, of those that were run. */
export interface Change {
  distribution: string;
  from: { version: string; outcome: Outcome };
  to: { version: string; outcome: Outcome };
  /** Set when the two runs also used different CSI drivers, which may be the real cause. */
  driverChanged?: true;
}

interface Sighting {
  target: Results['target'];
  check: CheckResult;
}

/** 1.9 comes before 1.10, and a release candidate before its release. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [a, b].map((version) => coerce(version, { includePrerelease: true }));
  const order = left && right ? left.compare(right) : Number(!left) - Number(!right);
  return order || a.localeCompare(b, 'en', { numeric: true });
}

/** Accepting a failure does not change what the cluster does. */
function behaviourOf({ check }: Sighting): Outcome {
  return isFailing(check) ? 'failed' : check.outcome;
}

/** Where one check's behaviour changed. The sightings are in order of version. */
export function changesIn(sightings: Sighting[]): Change[] {
  const faultless = sightings.filter(({ target }) => !target.fault);
  return [...groupBy(faultless, ({ target }) => target.distribution)].flatMap(([distribution, series]) => {
    // When runs of one release disagree, something other than the release decides.
    const releases = [...groupBy(series, ({ target }) => target.version).values()]
      .filter((runs) => new Set(runs.map(behaviourOf)).size === 1)
      .flatMap((runs) => runs.slice(0, 1));
    return releases.flatMap((after, index): Change[] => {
      const before = releases[index - 1];
      if (!before || behaviourOf(before) === behaviourOf(after)) return [];
      const drivers = [before, after].flatMap(({ check, target }) => check.csiDriver ?? target.csiDriver ?? []);
      return [
        {
          distribution,
          from: { version: before.target.version, outcome: before.check.outcome },
          to: { version: after.target.version, outcome: after.check.outcome },
          ...(new Set(drivers).size > 1 && { driverChanged: true }),
        },
      ];
    });
  });
}

export function describeChange({ distribution, from, to, driverChanged }: Change): string {
  const [before, after] = [from, to].map(({ outcome }) => outcome.replace('-', ' '));
  const caveat = driverChanged ? '; the CSI driver differs too' : '';
  return `${distribution} ${to.version}: ${after} (${before} on ${from.version}${caveat})`;
}
