import type { FixtureFactory, ClusterContext } from '../../sdk/cluster-context.ts';
import type { KubernetesConnection } from '../../sdk/connection.ts';
import { attachments } from '../../../suites/attach/fixtures/attachments.ts';
import { cloud } from '../../../suites/cloud/fixtures/cloud.ts';
import { nodeAuthFixtures } from '../../../suites/node-auth/fixtures/index.ts';
import { nodes } from './nodes.ts';
import { openCluster } from './cluster.ts';
import { StorageCache } from './storage/view.ts';
import { KubernetesVolumes } from './storage/volumes.ts';
import { KubernetesWorkloads } from './storage/workloads.ts';

export function kubernetesFixtures(context: ClusterContext<KubernetesConnection>): FixtureFactory {
  const cluster = openCluster(context);
  const storage = new StorageCache(cluster);
  return (scope) => {
    const view = storage.viewFor(scope);
    return {
      volumes: new KubernetesVolumes(cluster, view, scope),
      workloads: new KubernetesWorkloads(cluster, view, scope),
      cloud: cloud(cluster, scope),
      nodes: nodes(cluster, scope),
      attachments: attachments(cluster, view, scope),
      ...nodeAuthFixtures(cluster, scope),
    };
  };
}
