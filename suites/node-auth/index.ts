import type { Suite } from '../../harness/sdk/index.ts';
import { authorizerChecks } from './authorizer.check.ts';
import { certificateRenews, tokenJoins } from './bootstrap.check.ts';
import { nodeAuthControls } from './controls/index.ts';
import type { Kubelet } from './diagnosis/kubelet-requests.ts';
import { nodeAuthFaults } from './faults/index.ts';
import { likenessFaults } from './faults/likenesses.ts';
import { Bootstrap } from './fixtures/bootstrap.ts';
import { Grants } from './fixtures/grants.ts';
import { Kubelets } from './fixtures/kubelets.ts';
import { arrangeNodeAccess, type NodeStage } from './fixtures/node-access.ts';
import { nodesRegister, ownIdentity, requestsAreAuthorized } from './identity.check.ts';
import { apiServerReachesKubelets, kubeletAuthorizes, kubeletRefusesAnonymous } from './kubelet-api.check.ts';
import { nodeRestrictionChecks } from './node-restriction.check.ts';
import { nodesCanRead, nodesCanWrite } from './own-work.check.ts';
import {
  apiServerRefusesAnonymous,
  bootstrappersHoldNothingDangerous,
  nodesHoldNothingDangerous,
} from './rbac-escalation.check.ts';

declare module '../../harness/sdk/index.ts' {
  interface Fixtures {
    /** Needs `kubernetes`. */
    kubelets: Kubelets;
    /** Needs `kubernetes`. */
    nodeAccess: { arrange: (kubelets: Kubelet[]) => Promise<NodeStage> };
    /** Needs `kubernetes`. */
    grants: Grants;
    /** Needs `kubernetes` and `disposable`. */
    bootstrap: Bootstrap;
  }
}

const checks = [
  nodesRegister,
  ownIdentity,
  requestsAreAuthorized,
  nodesCanRead,
  nodesCanWrite,
  ...authorizerChecks,
  ...nodeRestrictionChecks,
  nodesHoldNothingDangerous,
  bootstrappersHoldNothingDangerous,
  tokenJoins,
  certificateRenews,
  apiServerRefusesAnonymous,
  apiServerReachesKubelets,
  kubeletRefusesAnonymous,
  kubeletAuthorizes,
];

export const nodeAuth: Suite = {
  checks,
  fixtures: {
    kubernetes: {
      kubelets: (fixtures) => new Kubelets(fixtures),
      nodeAccess: (fixtures) => ({ arrange: (kubelets) => arrangeNodeAccess(fixtures, kubelets) }),
      grants: (fixtures) => new Grants(fixtures),
      bootstrap: (fixtures) => new Bootstrap(fixtures),
    },
  },
  faults: [...nodeAuthFaults, ...likenessFaults],
  controls: nodeAuthControls,
};
