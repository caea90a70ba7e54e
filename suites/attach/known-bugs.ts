import type { KnownBug } from '../../harness/sdk/index.ts';

/** It shows whenever a Nomad client starts again under a mounted volume. */
export const clientClaimsTooEarly: KnownBug = {
  platform: 'nomad',
  versions: '<1.4.11 || >=1.5.0 <1.5.7',
  finding: 'claimed without its plugin',
  reference: 'https://github.com/hashicorp/nomad/pull/17840',
};
