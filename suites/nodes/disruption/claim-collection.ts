import { z } from 'zod';
import { notYet, type Fixtures, type Volume } from '../../../harness/sdk/index.ts';

const volumeSchema = z.object({ Allocations: z.array(z.object({ ClientStatus: z.string() })).nullish() });

/**
 * A Nomad client that is gone releases nothing. The leader looks for its claims every five minutes, and whenever any
 * volume changes. So this makes a volume now, and returns a function that deletes it once the holder of another is lost.
 */
export async function prepareClaimCollection(fixtures: Fixtures): Promise<(held: Volume) => Promise<void>> {
  const { volumes, cluster, waitFor } = fixtures;
  if (cluster.platform !== 'nomad') return () => Promise.resolve();
  const spare = await volumes.create({ driver: 'witness' });
  return async ({ name }) => {
    const isLost = async (): Promise<unknown> => {
      const { Allocations } = volumeSchema.parse(await fixtures.nomad.get(`volume/csi/${name}`));
      return !Allocations?.some(({ ClientStatus }) => ClientStatus === 'running') || notYet('it counts as running');
    };
    await waitFor(`the allocation that holds ${name} to be lost`, isLost, { intervalMs: 250 });
    await volumes.delete(spare);
  };
}
