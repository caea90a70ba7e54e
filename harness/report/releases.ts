import coerce from 'semver/functions/coerce.js';
import { groupBy } from '../process/grouping.ts';
import { type CheckResult, isFailing, type Outcome, type Results } from './results.ts';

type Target = Results['target'];

interface Side {
  version: string;
  outcome: Outcome;
  /** The run's label or its target's name, where it is not a plain release. */
  target?: string;
}

/** A behaviour that differs between two neighbouring releases, or between a plain release and a variant of it. */
export interface Change {
  distribution: string;
  from: Side;
  to: Side;
  /** Set when the check used different CSI drivers on the two, which may be the real cause. */
  driverChanged?: true;
}

interface CheckOnTarget {
  target: Target;
  check: CheckResult;
}

/** 1.9 comes before 1.10, and a release candidate before its release. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [a, b].map((version) => coerce(version, { includePrerelease: true }));
  const order = left && right ? left.compare(right) : Number(!left) - Number(!right);
  return order || a.localeCompare(b, 'en', { numeric: true });
}

/** A stock cluster of one version. Only this says what a release does. */
export function isPlainRelease({ origin = 'stock', upgradedFrom, kubeletVersion, fault, control }: Target): boolean {
  return origin === 'stock' && !upgradedFrom && !kubeletVersion && !fault && !control;
}

export function minorOf(version: string): string {
  return version.replace(/^v/, '').split('.', 2).join('.');
}

/** Runs of one series differ by their version alone. External clusters, upgrades and skews are alike only by name. */
function seriesOf({ distribution, origin = 'stock', upgradedFrom, kubeletVersion, name }: Target): string {
  return JSON.stringify([distribution, origin, (origin === 'running' || upgradedFrom || kubeletVersion) && name]);
}

/** Accepting a failure does not change what the cluster does. */
function behaviourOf({ check }: CheckOnTarget): Outcome {
  return isFailing(check) ? 'failed' : check.outcome;
}

function sideOf({ target, check }: CheckOnTarget): Side {
  const variant = !isPlainRelease(target) && { target: target.label ?? target.name };
  return { version: target.version, outcome: check.outcome, ...variant };
}

/** Each side is the runs of one release, which agree. */
function changeBetween(before: CheckOnTarget[], after: CheckOnTarget[]): Change[] {
  const [[from], [to]] = [before, after];
  if (!from || !to || behaviourOf(from) === behaviourOf(to)) return [];
  const shareDriver = before.some(({ check: { csiDriver } }) =>
    after.some(({ check }) => !csiDriver || !check.csiDriver || check.csiDriver === csiDriver),
  );
  const { distribution } = to.target;
  return [{ distribution, from: sideOf(from), to: sideOf(to), ...(!shareDriver && { driverChanged: true }) }];
}

/** When runs of one release disagree, something other than the release decides, and it is left out. */
function releasesOf(series: CheckOnTarget[]): [CheckOnTarget, ...CheckOnTarget[]][] {
  const releases = groupBy(series, ({ target }) => target.version).values();
  return [...releases].filter((runs) => new Set(runs.map(behaviourOf)).size === 1);
}

function familyOf({ target }: CheckOnTarget): string {
  return `${target.distribution} ${minorOf(target.version)}`;
}

/** Where one check's behaviour changed. The results of each series are in order of version. */
export function changesIn(all: CheckOnTarget[]): Change[] {
  const unaltered = all.filter(({ target }) => !target.fault && !target.control);
  const series = [...groupBy(unaltered, ({ target }) => seriesOf(target)).values()].map(releasesOf);
  const plain = series.flat().filter(([first]) => isPlainRelease(first.target));
  const stock = new Map(plain.map((runs) => [familyOf(runs[0]), runs]));
  const variants = unaltered.filter(({ target }) => !isPlainRelease(target));
  return [
    ...series.flatMap((releases) =>
      releases.flatMap((after, index) => changeBetween(releases[index - 1] ?? [], after)),
    ),
    ...variants.flatMap((variant) => changeBetween(stock.get(familyOf(variant)) ?? [], [variant])),
  ];
}

/** The checks that changed in the same way between the same two releases. */
export interface ChangeGroup {
  /** `kind 1.32.3` */
  release: string;
  comparedWith: string;
  from: Outcome;
  to: Outcome;
  driverChanged: boolean;
  checks: string[];
}

/** In the order of the releases, and then of their variants. */
export function groupChanges(rows: { id: string; changes: Change[] }[]): ChangeGroup[] {
  const ordered = rows
    .flatMap(({ id, changes }) => changes.map((change) => ({ id, ...change })))
    .toSorted(
      (a, b) =>
        a.distribution.localeCompare(b.distribution, 'en') ||
        (a.to.target ?? '').localeCompare(b.to.target ?? '', 'en', { numeric: true }) ||
        compareVersions(a.to.version, b.to.version),
    );
  const groups = new Map<string, ChangeGroup>();
  for (const { id, distribution, from, to, driverChanged = false } of ordered) {
    const name = ({ version, target }: Side): string =>
      target ? `${target} (${version})` : `${distribution} ${version}`;
    const head = { release: name(to), comparedWith: name(from), from: from.outcome, to: to.outcome, driverChanged };
    const key = JSON.stringify(head);
    const checks = groups.get(key)?.checks ?? [];
    if (!checks.includes(id)) groups.set(key, { ...head, checks: [...checks, id] });
  }
  return [...groups.values()];
}

export const DRIVER_CAVEAT = 'The CSI driver differs too.';
