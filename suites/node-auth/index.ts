import type { Check } from '../../harness/sdk/index.ts';
import { authorizerChecks } from './authorizer.check.ts';
import { certificateRenews, tokenJoins } from './bootstrap.check.ts';
import {
  apiServerRefusesAnonymous,
  bootstrappersHoldNothingHarmful,
  nodesHoldNothingHarmful,
} from './rbac-escalation.check.ts';
import { nodesRegister, ownIdentity, requestsAreAuthorized } from './identity.check.ts';
import { apiServerReachesKubelets, kubeletAuthorizes, kubeletRefusesAnonymous } from './kubelet-api.check.ts';
import { nodeRestrictionChecks } from './node-restriction.check.ts';
import { nodesCanRead, nodesCanWrite } from './own-work.check.ts';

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
