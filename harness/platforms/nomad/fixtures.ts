import type { FixtureFactory, ClusterContext } from '../../sdk/cluster-context.ts';
import type { NomadConnection } from '../../sdk/connection.ts';
import { acl } from '../../../suites/acl/fixtures/acl.ts';
import { NomadHostVolumes } from './host-volumes.ts';
import { jobs } from './jobs.ts';
import { nodes } from './nodes.ts';
import { openCluster } from './cluster.ts';
import { NomadVolumes } from './volumes.ts';
import { workloads } from './workloads.ts';

export function nomadFixtures(plain: ClusterContext<NomadConnection>): FixtureFactory {
  const cluster = openCluster(plain);
  return (scope) => ({
    volumes: new NomadVolumes(cluster, scope),
    workloads: workloads(cluster, scope),
    nodes: nodes(cluster, scope),
    jobs: jobs(cluster, scope),
    hostVolumes: new NomadHostVolumes(cluster, scope),
    acl: acl(cluster, scope),
  });
}
