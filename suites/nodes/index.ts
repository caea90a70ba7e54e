import type { Suite } from '../../harness/sdk/index.ts';
import { nodeControls } from './controls.ts';
import { disruptionControls } from './disruption/controls.ts';
import { disruptionFaults } from './disruption/faults.ts';
import { disruptionChecks } from './disruption/index.ts';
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
    ...disruptionChecks,
  ],
  faults: [...nodeFaults, ...disruptionFaults],
  controls: [...nodeControls, ...disruptionControls],
};
