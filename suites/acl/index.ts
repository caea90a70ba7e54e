import type { Suite } from '../../harness/sdk/index.ts';
import { capabilities } from './capabilities.check.ts';
import { aclFaults } from './faults.ts';
import { Acl } from './fixtures/acl.ts';
import { identities } from './identities.check.ts';
import { outsiders } from './outsiders.check.ts';

declare module '../../harness/sdk/index.ts' {
  interface Fixtures {
    /** Needs `nomad` and `witness`. */
    acl: Acl;
  }
}

export const acl: Suite = {
  checks: [...capabilities, ...outsiders, ...identities],
  fixtures: { nomad: { acl: (fixtures) => new Acl(fixtures) } },
  faults: aclFaults,
};
