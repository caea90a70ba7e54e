import type { Check } from '../../harness/checks/index.ts';
import { cloudAccess } from './cloud-access.ts';
import { acrossOneUpgrade } from './crossing.ts';
import { mountedVolume } from './mounted-volume.ts';
import { newVolume } from './new-volume.ts';
import { nodeIdentity } from './node-identity.ts';

export const checks: Check[] = acrossOneUpgrade([mountedVolume, newVolume, nodeIdentity, cloudAccess]);
