import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import type { TimeoutName } from '../../process/timeouts.ts';
import { hasEnded } from './objects.ts';
import { describeAllocations, isTransientError, unpublishesInFlight } from './diagnosis/stalls.ts';
import type { Api } from './api.ts';
import type { Job } from './job.ts';
import { POLLING } from './cluster.ts';

/** An allocation shows as ended before its client unpublishes. Its directory goes only after that. */
async function clientHasUnpublished(api: Api, id: string): Promise<boolean> {
  // This fails if the client is collecting it already, so the directory decides.
  await api.send({ method: 'PUT', path: `client/allocation/${id}/gc` });
  const answer = await api.send({ method: 'GET', path: `client/fs/stat/${id}`, query: { path: 'alloc' } });
  return answer.status !== 200 && answer.status !== 429 && !answer.fromProxy && !isTransientError(answer.text);
}

/** No object of the API shows a running unpublish. A token that may not read the profile has to go on without it. */
async function leaderIsDone(api: Api): Promise<unknown> {
  const query = { server_id: 'leader', debug: '1' };
  const running = unpublishesInFlight((await api.send({ method: 'GET', path: 'agent/pprof/goroutine', query })).text);
  return running === 0 || notYet(`${running} still running`);
}

/**
 * Waits until nothing is left of the stopped jobs that could take their volume from the next one.
 *
 * Nomad unpublishes each claim twice: the client asks, and so does the leader's volume watcher. The first to finish
 * releases the claim. The other may still wait for the plugin's lock, which is not fair, and so detach the volume
 * after the next job's attach.
 */
export async function waitForUnpublish(
  api: Api,
  scope: Scope,
  earlier: Job[],
  limit: TimeoutName = 'wait',
): Promise<void> {
  const options = { ...POLLING, limit };
  for (const job of earlier) {
    const look = async (): Promise<unknown> => {
      const allocations = await job.allocations();
      if (!allocations.every(hasEnded)) return notYet(describeAllocations(allocations));
      const done = await Promise.all(
        allocations.map(async ({ ID, ClientStatus }) => ClientStatus === 'lost' || clientHasUnpublished(api, ID)),
      );
      return done.every(Boolean) || notYet("the allocation's directory is still there");
    };
    await scope.waitFor(`the client to unpublish the volumes of the job ${job.id}`, look, options);
  }
  if (earlier.length > 0) await scope.waitFor("the leader's unpublish calls to end", () => leaderIsDone(api), options);
}
