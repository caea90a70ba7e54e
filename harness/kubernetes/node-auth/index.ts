import type { PlatformFixtures } from '../../checks/fixtures.ts';
import type { Scope } from '../../checks/scope.ts';
import type { KubernetesSite } from '../site.ts';
import { bootstrap } from './bootstrap.ts';
import { grants } from './grants.ts';
import { kubelets } from './kubelets.ts';
import { nodeAccess } from './node-access.ts';

export function nodeAuthFixtures(site: KubernetesSite, scope: Scope): Partial<PlatformFixtures> {
  return {
    kubelets: kubelets(site, scope),
    nodeAccess: nodeAccess(site, scope),
    grants: grants(site, scope),
    bootstrap: bootstrap(site, scope),
  };
}
