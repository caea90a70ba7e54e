import { platformOf, type Check } from '../checks/check.ts';
import type { Platform } from '../checks/connection.ts';
import { exclusion, type Selection } from '../checks/selection.ts';
import type { Distribution, Target } from '../config/target.ts';
import type { CheckResult } from '../report/results.ts';

export interface Plan {
  run: Check[];
  /** The results of the checks that are not started. */
  leftOut: CheckResult[];
}

export function platformFor(distribution: Distribution): Platform {
  return distribution === 'nomad' ? 'nomad' : 'kubernetes';
}

const NAMES = { kubernetes: 'Kubernetes', nomad: 'Nomad' };

export function planChecks(checks: Check[], target: Target, selection: Selection): Plan {
  const platform = platformFor(target.distribution);
  const excluded = exclusion(selection);
  const plan: Plan = { run: [], leftOut: [] };
  for (const check of checks) {
    const base = { id: check.id, durationMs: 0 };
    const owner = platformOf(check) ?? platform;
    const reason = excluded(check);
    if (owner !== platform) {
      const message = `This is a promise of ${NAMES[owner]}, and the target runs ${NAMES[platform]}.`;
      plan.leftOut.push({ ...base, outcome: 'unsupported', leftOut: 'other-platform', message });
    } else if (reason !== undefined) {
      plan.leftOut.push({ ...base, outcome: 'skipped', leftOut: 'not-selected', message: reason });
    } else if (check.needs.includes('second-node') && target.workers === 0) {
      plan.leftOut.push({ ...base, outcome: 'skipped', message: 'It takes two nodes, and the cluster has one.' });
    } else {
      plan.run.push(check);
    }
  }
  return plan;
}
