import type { Suite } from '../../harness/sdk/index.ts';
import { disruptionControls } from './disruption/controls.ts';
import { disruptionFaults } from './disruption/faults.ts';
import { disruptionChecks } from './disruption/index.ts';

export const nodes: Suite = { checks: disruptionChecks, faults: disruptionFaults, controls: disruptionControls };
