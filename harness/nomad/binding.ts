import type { Binding, Site } from '../checks/binding.ts';
import type { NomadConnection } from '../checks/connection.ts';
import { acl } from './acl.ts';
import { NomadHostVolumes } from './host-volumes.ts';
import { jobs } from './jobs.ts';
import { nodes } from './nodes.ts';
import { openSite } from './site.ts';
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
