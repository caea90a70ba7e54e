import type { Fault } from '../harness/sdk/fault.ts';
import { faults as attachIdentity } from './attach/faults/identity.ts';
import { faults as cloud } from './cloud/faults.ts';
import { faults as likenesses } from './node-auth/faults/likenesses.ts';
import { faults as nodeAuth } from './node-auth/faults/index.ts';
import { faults as nomad } from './ownership/faults/nomad.ts';
import { faults as ownership } from './ownership/faults/fs-group.ts';
import { faults as storage } from './attach/faults/storage.ts';
import { faults as upgrade } from './upgrade/faults/index.ts';

export const allFaults: Fault[] = [
  ...attachIdentity,
  ...storage,
  ...ownership,
  ...nodeAuth,
  ...likenesses,
  ...cloud,
  ...nomad,
  ...upgrade,
];
