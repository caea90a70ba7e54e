import { platformOf, type Check, type Need } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import { exclusion, type Selection } from '../sdk/selection.ts';
import { driverProfiles } from '../sdk/volumes.ts';
import { hasAddOns, isExternal, type AnyTarget } from '../config/target.ts';
import { capabilitiesOf, platformFor, takesImages, whyNoUpgrade } from '../distributions/registry.ts';
import type { CheckResult } from '../report/results.ts';
import { PROBE_NEEDS } from './deployment.ts';

export interface Plan {
  run: Check[];
  /** The results of the checks that are not started. */
  leftOut: CheckResult[];
}

const NAMES = { kubernetes: 'Kubernetes', nomad: 'Nomad' };
const ADD_ONS = { kubernetes: 'manifests or charts', nomad: 'jobs' };
const OWN_STORAGE = { kubernetes: 'storageClasses', nomad: 'csiPlugins' };

function needsAny({ needs }: Check, ...wanted: Need[]): boolean {
  return wanted.some((need) => needs.includes(need));
}

/** Some checks are about a thing that the target has to name. */
function notAskedFor(check: Check, target: AnyTarget): string | undefined {
  if (needsAny(check, 'own-storage') && target.ownStorage.length === 0) {
    return `The target names no ${OWN_STORAGE[platformFor(target)]}.`;
  }
  if (needsAny(check, 'load-balancer') && !target.installedCloudController?.loadBalancer) {
    return 'A real load balancer may cost money, and the target does not set installedCloudController.loadBalancer.';
  }
  if (needsAny(check, 'add-ons') && !hasAddOns(target)) return `The target names no ${ADD_ONS[platformFor(target)]}.`;
  if (needsAny(check, 'control-planes')) {
    if (isExternal(target) && !target.hooks.stopNode) return 'The target has no stopNode hook.';
    if (!isExternal(target) && target.controlPlanes === 1) return 'The target does not have controlPlanes: 3.';
  }
  return needsAny(check, 'upgrade') ? whyNoUpgrade(target) : undefined;
}

/** What a check does that only a disposable cluster may be put through. */
function intrusion(check: Check): string | undefined {
  if (check.disruptive || needsAny(check, 'upgrade')) return 'restarts or stops a part of the cluster';
  if (needsAny(check, ...driverProfiles)) return 'installs a privileged CSI driver';
  if (needsAny(check, 'cloud')) return 'installs a cloud controller';
  if (needsAny(check, 'load-balancer')) return 'creates a real load balancer';
  return needsAny(check, 'disposable') ? 'makes credentials or changes the whole cluster' : undefined;
}

function notPossible(check: Check, target: AnyTarget): string | undefined {
  const { disposable, sharedDirectory } = capabilitiesOf(target);
  const effect = disposable ? undefined : intrusion(check);
  if (effect !== undefined) return `It ${effect}, and the cluster is not marked as disposable.`;
  if (needsAny(check, ...driverProfiles, ...PROBE_NEEDS, 'cloud') && !takesImages(target)) {
    return "It needs seatrial's images. Set `registry` after `seatrial images --push`, or give the hook `loadImages`.";
  }
  if (needsAny(check, 'witness') && needsAny(check, 'second-node') && !sharedDirectory) {
    return 'It uses one volume on two nodes, which takes a `sharedDirectory`.';
  }
  return undefined;
}

const skipped = ({ id }: Check, message: string): CheckResult => ({ id, durationMs: 0, outcome: 'skipped', message });

export function planChecks(checks: Check[], target: AnyTarget, selection: Selection): Plan {
  const platform = platformFor(target);
  const excluded = exclusion(selection);
  const plan: Plan = { run: [], leftOut: [] };
  for (const check of checks) {
    const owner = platformOf(check) ?? platform;
    const unwanted = excluded(check) ?? notAskedFor(check, target);
    const obstacle = notPossible(check, target);
    if (owner !== platform) {
      const message = `This is a promise of ${NAMES[owner]}, and the target runs ${NAMES[platform]}.`;
      plan.leftOut.push({ ...skipped(check, message), outcome: 'unsupported', leftOut: 'other-platform' });
    } else if (unwanted !== undefined) {
      plan.leftOut.push({ ...skipped(check, unwanted), leftOut: 'not-selected' });
    } else if (obstacle !== undefined) {
      plan.leftOut.push(skipped(check, obstacle));
    } else {
      plan.run.push(check);
    }
  }
  return plan;
}

/** All that the checks need. Only a disposable cluster gets seatrial's drivers beside the user's storage. */
export function needsOf(checks: Check[], target: AnyTarget): Set<Need> {
  const needs = new Set(checks.flatMap((check) => check.needs));
  if (!capabilitiesOf(target).disposable) return needs;
  if (needs.has('storage')) needs.add('witness-storage');
  if (needs.has('topology') && platformFor(target) === 'kubernetes') needs.add('witness-topology');
  return needs;
}

/** Leaves out what the cluster turns out to be too small for. */
export function fitPlan({ run, leftOut }: Plan, { nodes }: Pick<Connection, 'nodes'>): Plan {
  const tooLarge = nodes.length < 2 ? run.filter((check) => needsAny(check, 'second-node')) : [];
  return {
    run: run.filter((check) => !tooLarge.includes(check)),
    leftOut: [...leftOut, ...tooLarge.map((check) => skipped(check, 'It takes two nodes, and the cluster has one.'))],
  };
}
