import type { Suite } from '../../harness/sdk/index.ts';
import { nodeControls } from './controls.ts';
import { nodeFaults } from './faults/index.ts';
import { nodesHaveTools } from './mount-tools.check.ts';
import { addressesAreUsable, providerIdsAreOwn, taintIsRemoved } from './node-objects.check.ts';
import { certificatesAreValid, kubeletsHaveCertificates } from './serving-certificates.check.ts';

export const nodes: Suite = {
  checks: [
    taintIsRemoved,
    providerIdsAreOwn,
    addressesAreUsable,
    kubeletsHaveCertificates,
    certificatesAreValid,
    nodesHaveTools,
  ],
  faults: nodeFaults,
  controls: nodeControls,
};
