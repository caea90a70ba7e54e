import type { ClusterContext, FixtureFactory } from '../../sdk/cluster-context.ts';
import type { KubernetesConnection } from '../../sdk/connection.ts';
import { openCluster } from './cluster.ts';
import { Kube } from './kube.ts';
import { nodes } from './nodes.ts';
import { StorageCache } from './storage/view.ts';
import { KubernetesVolumes } from './storage/volumes.ts';
import { KubernetesWorkloads } from './storage/workloads.ts';

export function kubernetesFixtures(context: ClusterContext<KubernetesConnection>): FixtureFactory {
  const cluster = openCluster(context);
  const storage = new StorageCache(cluster);
  return (scope) => {
    const view = storage.viewFor(scope);
    return {
      kube: new Kube(cluster, view, scope),
      volumes: new KubernetesVolumes(cluster, view, scope),
      workloads: new KubernetesWorkloads(cluster, view, scope),
      nodes: nodes(cluster, scope),
    };
  };
}
