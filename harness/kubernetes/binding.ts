import type { Binding, Site } from '../checks/binding.ts';
import type { KubernetesConnection } from '../checks/connection.ts';
import { attachments } from './attachments.ts';
import { cloud } from './cloud/cloud.ts';
import { nodeAuthFixtures } from './node-auth/index.ts';
import { nodes } from './nodes.ts';
import { openSite } from './site.ts';
import { StorageCache } from './storage-view.ts';
import { KubernetesVolumes } from './volumes.ts';
import { KubernetesWorkloads } from './workloads.ts';

export function bindKubernetes(cluster: Site<KubernetesConnection>): Binding {
  const site = openSite(cluster);
  const storage = new StorageCache(site);
  return (scope) => {
    const view = storage.viewFor(scope);
    return {
      volumes: new KubernetesVolumes(site, view, scope),
      workloads: new KubernetesWorkloads(site, view, scope),
      cloud: cloud(site, scope),
      nodes: nodes(site, scope),
      attachments: attachments(site, view, scope),
      ...nodeAuthFixtures(site, scope),
    };
  };
}
