import type { Jobs } from '../../sdk/jobs.ts';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import { ownerIsUnmapped } from './diagnosis/remapping.ts';
import { addRemappedClient } from './remapped-client.ts';
import { newName, nodeFor, type NomadCluster } from './cluster.ts';
import { groupVolume, type GroupVolume } from './volume-spec.ts';
import { NomadVolumes } from './volumes.ts';
import { NomadWorkload } from './workload.ts';

export function jobs(cluster: NomadCluster, scope: Scope): Jobs {
  const csi = new NomadVolumes(cluster, scope);
  const { second } = inOrderOfUse(cluster.connection.nodes);
  return {
    async run({ volume, prestart, node, ...task }) {
      const used = 'hostVolume' in volume ? [] : [volume];
      const data: GroupVolume =
        'hostVolume' in volume ? { Type: 'host', Source: volume.hostVolume } : groupVolume({ volume });
      const before = prestart && { steps: prestart, user: cluster.deployment.prestartUser };
      const spec = { ...task, node: node ?? nodeFor(cluster, used), volumes: { data }, prestart: before };
      const report = await (await NomadWorkload.submit(cluster, scope, spec, used)).finish();
      if (cluster.connection.nodes.some(({ name }) => name === spec.node) && ownerIsUnmapped(report, task.steps)) {
        skip(
          `The Docker daemon of ${spec.node} remaps users (userns-remap), so a task can neither see nor change ` +
            "the volume's owner. There a volume must be made with the task's id on the host.",
        );
      }
      return report;
    },
    claims: (volume) => csi.claims(volume),
    async runPerAllocation(count, steps) {
      const name = newName(cluster, scope);
      const request = { driver: 'witness' } as const;
      const volumes = await Promise.all(
        Array.from({ length: count }, (_, at) => csi.create(request, `${name}[${at}]`)),
      );
      const data = { ...groupVolume({ volume: { name, request } }), PerAlloc: true };
      // Nomad miscounts the volumes of a node with such a group, and the first node's limit is under test.
      const spec = { node: second, volumes: { data }, steps, user: 0, count, hostUsers: true };
      return { volumes, reports: await (await NomadWorkload.submit(cluster, scope, spec, volumes)).reports() };
    },
    addRemappedClient: (profile) => addRemappedClient(cluster, scope, profile),
  };
}
