import type { Check } from '../../harness/checks/index.ts';
import { authorizerChecks } from './authorizer.ts';
import { certificateRenews, tokenJoins } from './bootstrap.ts';
import { apiServerRefusesAnonymous, bootstrappersHoldNothingHarmful, nodesHoldNothingHarmful } from './holdings.ts';
import { nodesRegister, ownIdentity, requestsAreAuthorized } from './identity.ts';
import { apiServerReachesKubelets, kubeletAuthorizes, kubeletRefusesAnonymous } from './kubelet-api.ts';
import { nodeRestrictionChecks } from './node-restriction.ts';
import { nodesCanRead, nodesCanWrite } from './own-work.ts';

export const checks: Check[] = [
  nodesRegister,
  ownIdentity,
  requestsAreAuthorized,
  nodesCanRead,
  nodesCanWrite,
  ...authorizerChecks,
  ...nodeRestrictionChecks,
  nodesHoldNothingHarmful,
  bootstrappersHoldNothingHarmful,
  tokenJoins,
  certificateRenews,
  apiServerRefusesAnonymous,
  apiServerReachesKubelets,
  kubeletRefusesAnonymous,
  kubeletAuthorizes,
];
