import type { Suite } from '../../harness/sdk/index.ts';
import { addOnControls, addOnFaults } from './faults.ts';
import { noComponentIsRefused } from './refusals.check.ts';
import { refusalControls, refusalFaults } from './refusal-faults.ts';
import { ownWorkloadsStart, systemWorkloadsStart } from './workloads.check.ts';

export const addOns: Suite = {
  checks: [ownWorkloadsStart, systemWorkloadsStart, noComponentIsRefused],
  faults: [...addOnFaults, ...refusalFaults],
  controls: [...addOnControls, ...refusalControls],
};
