import { cannotStart, describeWorkload, isDecided, notYet } from '../../harness/sdk/index.ts';
import type { Fixtures, WorkloadState } from '../../harness/sdk/index.ts';

/**
 * Waits until each workload is up or cannot start. At the limit, those that cannot start keep their verdict. On a cluster
 * that others use, it waits only as long as a start takes, and returns whatever it sees then.
 */
export async function untilDecided<State extends WorkloadState>(
  { waitFor, cluster, timeouts }: Fixtures,
  look: () => Promise<State[]>,
): Promise<State[]> {
  const start = Date.now();
  const { exclusive } = cluster.capabilities;
  const decided = async (): Promise<State[] | ReturnType<typeof notYet>> => {
    const states = await look();
    const waitedMs = Date.now() - start;
    const isOver = exclusive ? waitedMs >= timeouts.wait && states.some(cannotStart) : waitedMs >= timeouts.settling;
    const waiting = states.filter(({ problem }) => problem);
    return isOver || isDecided(states) ? states : notYet(waiting.map(describeWorkload).join('; '));
  };
  return waitFor('the workloads to start', decided, { intervalMs: exclusive ? 1000 : 3000 });
}
