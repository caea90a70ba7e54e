import type { Scope } from '../../sdk/scope.ts';
import { mountOf, type WorkloadRequest, type Workloads } from '../../sdk/workloads.ts';
import { isOwn, nodeFor, type NomadCluster } from './cluster.ts';
import { groupVolume } from './volume-spec.ts';
import { NomadWorkload } from './workload.ts';

export function workloads(cluster: NomadCluster, scope: Scope): Workloads {
  const submit = (request: WorkloadRequest, held: boolean): Promise<NomadWorkload> => {
    const mounts = Object.entries(request.mounts).map(([name, mount]) => ({ name, ...mountOf(mount) }));
    const volumes = Object.fromEntries(mounts.map((mount) => [mount.name, groupVolume(mount)]));
    const used = mounts.map(({ volume }) => volume);
    const { steps, user = 0, supplementalGroups, isService, node = nodeFor(cluster, used) } = request;
    // Like our plugin, its workloads opt out of user remapping. On the user's storage they run as the user's jobs do.
    const hostUsers = used.length > 0 && !used.some(isOwn);
    const spec = { node, volumes, steps, user, supplementalGroups, held, hostUsers, isService };
    return NomadWorkload.submit(cluster, scope, spec, used);
  };
  return {
    hasFsGroup: false,
    run: async (request) => (await submit(request, false)).finish(),
    submit: (request) => submit(request, true),
  };
}
