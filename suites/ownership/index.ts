import type { Check } from '../../harness/checks/index.ts';
import { fsGroupTable } from './fsgroup-table.ts';
import { mountGroup, supplementalGroups, twoGroups } from './groups.ts';
import { checks as nomad } from './nomad.ts';
import { defaultClass, nonRootWrites } from './non-root.ts';
import { ownStorageGetsTheGroup, ownStorageIsWritable } from './own-storage.ts';
import { onRootMismatch, subPath } from './walk.ts';

export const checks: Check[] = [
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
  ...nomad,
];
