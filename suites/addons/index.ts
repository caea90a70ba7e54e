import type { Suite } from '../../harness/sdk/index.ts';
import { addOnControls, addOnFaults } from './faults.ts';
import { ownWorkloadsStart, systemWorkloadsStart } from './workloads.check.ts';

export const addOns: Suite = {
  checks: [ownWorkloadsStart, systemWorkloadsStart],
  faults: addOnFaults,
  controls: addOnControls,
};
