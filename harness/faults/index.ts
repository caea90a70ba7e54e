import type { Fault } from './fault.ts';
import { faults as attachIdentity } from './attach-identity.ts';
import { faults as cloud } from './cloud.ts';
import { faults as likenesses } from './likenesses.ts';
import { faults as nodeAuth } from './node-auth.ts';
import { faults as nomad } from './nomad.ts';
import { faults as ownership } from './ownership.ts';
import { faults as storage } from './storage.ts';
import { faults as upgrade } from './upgrade.ts';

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
