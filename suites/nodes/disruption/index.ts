import type { Check } from '../../../harness/sdk/index.ts';
import { eachApiServer, lostLeader } from './control-planes.check.ts';
import { deletedNode, newNode, wipedNode } from './joining.check.ts';
import { drainedNode, lostClient } from './leaving.check.ts';
import { rebootedNode } from './reboot.check.ts';
import { certificatesAreRenewed, signingKeyIsRotated } from './rotation.check.ts';

/** In the order in which they run. What a cluster may not recover from comes last. */
export const disruptionChecks: Check[] = [
  eachApiServer,
  newNode,
  drainedNode,
  lostClient,
  rebootedNode,
  lostLeader,
  certificatesAreRenewed,
  signingKeyIsRotated,
  wipedNode,
  deletedNode,
];
