import type { Check } from '../../harness/sdk/index.ts';
import { cloudAccess } from './cloud-access.check.ts';
import { acrossOneUpgrade } from './versions.ts';
import { mountedVolume } from './mounted-volume.check.ts';
import { newVolume } from './new-volume.check.ts';
import { nodeIdentity } from './node-identity.check.ts';

export const checks: Check[] = acrossOneUpgrade([mountedVolume, newVolume, nodeIdentity, cloudAccess]);
