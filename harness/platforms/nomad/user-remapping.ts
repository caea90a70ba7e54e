import { notYet, type NotYet } from '../../process/waiting.ts';
import { imageOf } from '../../sdk/deployment.ts';
import { decodeReport } from '../../sdk/probe.ts';
import type { Scope } from '../../sdk/scope.ts';
import { newName, POLLING, type NomadCluster } from './cluster.ts';
import { isRemapped } from './diagnosis/remapping.ts';
import { describeAllocations } from './diagnosis/stalls.ts';
import { Job } from './job.ts';
import { PROBE_TASK, probeJob, REPORT_FILE } from './probe-job.ts';

/** Whether the client's Docker daemon remaps users. Nomad does not know, so a workload has to look. */
export async function remapsUsers(cluster: NomadCluster, scope: Scope, node: string): Promise<boolean> {
  const remaps = cluster.remapping.get(node) ?? (await observe(cluster, scope, node));
  cluster.remapping.set(node, remaps);
  return remaps;
}

async function observe(cluster: NomadCluster, scope: Scope, node: string): Promise<boolean> {
  const { api, deployment } = cluster;
  const job = new Job(api, newName(cluster, scope));
  scope.defer(() => job.remove());
  await job.submit(probeJob(imageOf(deployment, 'probe'), { node, volumes: {}, steps: {}, user: 0 }));
  const look = async (): Promise<{ ID: string } | NotYet> => {
    const all = await job.allocations();
    return all.find(({ TaskStates }) => TaskStates[PROBE_TASK]?.State === 'dead') ?? notYet(describeAllocations(all));
  };
  const { ID } = await scope.waitFor(`the job ${job.id} to see whether ${node} remaps users`, look, POLLING);
  const report = await api.require({ method: 'GET', path: `client/fs/cat/${ID}`, query: { path: REPORT_FILE } });
  return isRemapped(decodeReport(report, {}, node));
}
