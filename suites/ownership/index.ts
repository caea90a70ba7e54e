import type { Check } from '../../harness/sdk/index.ts';
import { fsGroupTable } from './fsgroup-table.check.ts';
import { mountGroup, supplementalGroups, twoGroups } from './groups.check.ts';
import { checks as nomad } from './nomad.check.ts';
import { defaultClass, nonRootWrites } from './non-root.check.ts';
import { ownStorageGetsTheGroup, ownStorageIsWritable } from './own-storage.check.ts';
import { onRootMismatch, subPath } from './walk.check.ts';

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
