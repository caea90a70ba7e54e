import type { Binding, Site } from '../../sdk/cluster-context.ts';
import type { KubernetesConnection } from '../../sdk/connection.ts';
import { attachments } from '../../../suites/attach/fixtures/attachments.ts';
import { cloud } from '../../../suites/cloud/fixtures/cloud.ts';
import { nodeAuthFixtures } from '../../../suites/node-auth/fixtures/index.ts';
import { nodes } from './nodes.ts';
import { openSite } from './cluster.ts';
import { StorageCache } from './storage/view.ts';
import { KubernetesVolumes } from './storage/volumes.ts';
import { KubernetesWorkloads } from './storage/workloads.ts';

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
