import type { Suite } from '../../harness/sdk/index.ts';
import { fsGroupFaults } from './faults/fs-group.ts';
import { nomadFaults } from './faults/nomad.ts';
import { ownClassesMisdeployed } from './faults/own-storage.ts';
import { fsGroupTable } from './fsgroup-table.check.ts';
import { mountGroup, supplementalGroups, twoGroups } from './groups.check.ts';
import { nomadOwnershipChecks } from './nomad.check.ts';
import { defaultClass, nonRootWrites } from './non-root.check.ts';
import { ownStorageGetsTheGroup, ownStorageIsWritable } from './own-storage.check.ts';
import { onRootMismatch, subPath } from './walk.check.ts';

const checks = [
  nonRootWrites,
  defaultClass,
  ownStorageIsWritable,
  ownStorageGetsTheGroup,
  ...fsGroupTable,
  ...onRootMismatch,
  subPath,
  supplementalGroups,
  twoGroups,
  mountGroup,
  ...nomadOwnershipChecks,
];

export const ownership: Suite = { checks, faults: [...fsGroupFaults, ownClassesMisdeployed, ...nomadFaults] };
