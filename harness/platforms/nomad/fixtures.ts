import type { ClusterContext, FixtureFactory } from '../../sdk/cluster-context.ts';
import type { NomadConnection } from '../../sdk/connection.ts';
import { newName, openCluster } from './cluster.ts';
import { HostVolumes } from './host-volumes.ts';
import { Jobs } from './jobs.ts';
import { nodes } from './nodes.ts';
import { Nomad } from './nomad.ts';
import { NomadVolumes } from './volumes.ts';
import { workloads } from './workloads.ts';

export function nomadFixtures(context: ClusterContext<NomadConnection>): FixtureFactory {
  const cluster = openCluster(context);
  return (scope) => ({
    nomad: new Nomad(cluster, scope),
    volumes: new NomadVolumes(cluster, scope),
    workloads: workloads(cluster, scope),
    nodes: nodes(cluster, scope),
    jobs: new Jobs(cluster, scope),
    hostVolumes: new HostVolumes(cluster, scope),
    uniqueName: (prefix) => (prefix ? scope.nextName(prefix) : newName(cluster, scope)),
  });
}
