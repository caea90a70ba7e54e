import type { Suite } from '../../harness/sdk/index.ts';
import { cloudControllerKeepsItsAccess } from './cloud-access.check.ts';
import { upgradeFaults } from './faults/index.ts';
import { mountedVolumeChecks } from './mounted-volume.check.ts';
import { newVolumeAttaches } from './new-volume.check.ts';
import { nodesKeepTheirIdentity } from './node-identity.check.ts';

export const upgrade: Suite = {
  checks: [...mountedVolumeChecks, newVolumeAttaches, nodesKeepTheirIdentity, cloudControllerKeepsItsAccess],
  faults: upgradeFaults,
};
