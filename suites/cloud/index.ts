import type { Suite } from '../../harness/sdk/index.ts';
import { cloudFaults } from './faults.ts';
import { Cloud } from './fixtures/cloud.ts';
import { insideKubeSystem, outsideKubeSystem } from './installation.check.ts';
import { installedChecks } from './installed.check.ts';
import { installedFaults } from './installed/faults.ts';
import { podChecks } from './pod.check.ts';

declare module '../../harness/sdk/index.ts' {
  interface Fixtures {
    /** Needs `kubernetes` and `cloud`. */
    cloud: Cloud;
  }
}

const modes = ['shared', 'controller'] as const;

export const cloud: Suite = {
  checks: [...modes.flatMap(insideKubeSystem), ...modes.map(outsideKubeSystem), ...podChecks, ...installedChecks],
  fixtures: { kubernetes: { cloud: (fixtures) => new Cloud(fixtures) } },
  faults: [...cloudFaults, ...installedFaults],
};
