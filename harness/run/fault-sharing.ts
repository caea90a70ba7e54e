import { areaOf, platformOf, type CheckInfo } from '../sdk/check.ts';
import type { Platform } from '../sdk/connection.ts';
import type { Change, Fault } from '../sdk/fault.ts';
import type { Fixtures } from '../sdk/fixtures.ts';
import { matcher } from '../sdk/selection.ts';
import { prerequisitesOf } from './prerequisites.ts';

/** A fault that can block more than this share of the checks would hide what the others on its cluster do to them. */
const MOST_BLOCKED = 0.1;

/** The changes as one, which makes them in the given order. */
export function combineChanges(changes: Change[]): Change {
  const inTurn = (step: 'apply' | 'upgraded'): Change['apply'] => {
    const steps = changes.flatMap((change) => change[step] ?? []);
    if (steps.length === 0) return undefined;
    return async (fixtures: Fixtures) => {
      for (const make of steps) await make(fixtures);
    };
  };
  return {
    target: (target) => changes.reduce((changed, change) => change.target?.(changed) ?? changed, target),
    deployment: (deployment, node) =>
      changes.reduce((changed, change) => change.deployment?.(changed, node) ?? changed, deployment),
    apply: inTurn('apply'),
    upgraded: inTurn('upgraded'),
  };
}

interface Reach {
  fault: Fault;
  /** The ids of the checks that it breaks. */
  own: string[];
  /** Those of the checks that depend on them. */
  dependents: string[];
  isAlone: boolean;
}

function reachOf(fault: Fault, checks: CheckInfo[]): Reach {
  const isOwn = matcher(fault.breaks);
  const ids = checks.map(({ id }) => id);
  const dependents = ids.filter((id) => !isOwn(id) && prerequisitesOf(id, checks).some(isOwn));
  const isAlone = fault.upgraded !== undefined || dependents.length > MOST_BLOCKED * checks.length;
  return { fault, own: ids.filter(isOwn), dependents, isAlone };
}

function canShare(one: Reach, other: Reach): boolean {
  const disturbs = ({ own, dependents, fault }: Reach, victim: Reach): boolean => {
    const isExcepted = matcher(fault.exceptions?.flatMap(({ checks }) => checks) ?? []);
    const areas = own.map(areaOf);
    return victim.own.some((id) => areas.includes(areaOf(id)) || dependents.includes(id) || isExcepted(id));
  };
  const bothChangeTheStart = one.fault.target !== undefined && other.fault.target !== undefined;
  return !one.isAlone && !other.isAlone && !bothChangeTheStart && !disturbs(one, other) && !disturbs(other, one);
}

/**
 * Sorts the faults of one target into groups that can be made on one cluster at once. In a group, at most one fault
 * changes how the cluster starts, no two break checks of the same area, and none can block a check that another breaks.
 */
export function shareClusters(faults: Fault[], allChecks: CheckInfo[], platform: Platform): Fault[][] {
  const checks = allChecks.filter((check) => (platformOf(check) ?? platform) === platform);
  const groups: Reach[][] = [];
  // Each of these takes a cluster anyway, so the others can join them.
  const startsFirst = faults.toSorted((a, b) => Number(!a.target) - Number(!b.target));
  for (const reach of startsFirst.map((fault) => reachOf(fault, checks))) {
    const group = groups.find((members) => members.every((member) => canShare(member, reach)));
    if (group) group.push(reach);
    else groups.push([reach]);
  }
  return groups.map((members) => members.map(({ fault }) => fault));
}
