import type { Binding, Site } from '../../sdk/cluster-context.ts';
import type { NomadConnection } from '../../sdk/connection.ts';
import { acl } from '../../../suites/acl/fixtures/acl.ts';
import { NomadHostVolumes } from './host-volumes.ts';
import { jobs } from './jobs.ts';
import { nodes } from './nodes.ts';
import { openSite } from './cluster.ts';
import { NomadVolumes } from './volumes.ts';
import { workloads } from './workloads.ts';

export function bindNomad(plain: Site<NomadConnection>): Binding {
  const site = openSite(plain);
  return (scope) => ({
    volumes: new NomadVolumes(site, scope),
    workloads: workloads(site, scope),
    nodes: nodes(site, scope),
    jobs: jobs(site, scope),
    hostVolumes: new NomadHostVolumes(site, scope),
    acl: acl(site, scope),
  });
}
