import { z } from 'zod';
import { limitMs } from '../../process/timeouts.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import { unexpected, type Api } from './api.ts';
import { POLLING, type NomadCluster } from './cluster.ts';
import { describeAllocations } from './diagnosis/stalls.ts';
import { allocationSchema, hasEnded, listOf, RUN_META } from './objects.ts';
import { isPluginJob } from './plugin-job.ts';
import { isDenial, type Request } from './request.ts';

const ALLOCATIONS = listOf(allocationSchema.extend({ JobID: z.string() }));

/** For a request that changes a client. */
export async function changeClient(api: Api, request: Request): Promise<void> {
  const answer = await api.send(request);
  if (isDenial(answer)) skip('The token may not drain or purge a client: that takes node { policy = "write" }.');
  if (answer.status !== 200) throw unexpected(request, answer);
}

/** Nomad refuses to purge a client twice, which a request that was sent again does. */
export async function purgeClient(api: Api, id: string): Promise<void> {
  await changeClient(api, { method: 'PUT', path: `node/${id}/purge` }).catch(async (error: unknown) => {
    if (await api.exists(`node/${id}`)) throw error;
  });
}

export function endDrain(api: Api, id: string): Promise<void> {
  return changeClient(api, { method: 'PUT', path: `node/${id}/drain`, body: { DrainSpec: null, MarkEligible: true } });
}

/** As `nomad node drain` does. Returns once the checks' own allocations have ended: Nomad stops plugins after them. */
export async function drain({ api, prefix }: NomadCluster, scope: Scope, node: string): Promise<void> {
  const { ID } = await api.client(node);
  const DrainSpec = { Deadline: 2 * limitMs('wait') * 1e6 };
  // By the mark, the next run finds what a killed one left.
  const body = { DrainSpec, Meta: { [RUN_META]: api.run } };
  await changeClient(api, { method: 'PUT', path: `node/${ID}/drain`, body });
  scope.defer(() => endDrain(api, ID));
  const look = async (): Promise<unknown> => {
    const all = await api.read(`node/${ID}/allocations`, ALLOCATIONS);
    const left = all.filter((one) => one.JobID.startsWith(prefix) && !isPluginJob(prefix, one.JobID) && !hasEnded(one));
    return left.length === 0 || notYet(describeAllocations(left));
  };
  await scope.waitFor(`the allocations to leave ${node}`, look, POLLING);
}
