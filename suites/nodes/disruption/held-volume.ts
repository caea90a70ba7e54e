import { failOn, succeeded, type Fixtures, type Report, type Step, type Volume } from '../../../harness/sdk/index.ts';
import { CONTENT, read, requireData, requireWritten } from '../../attach/data.ts';
import { list, ownerChanges, seed } from '../../ownership/owned-files.ts';
import { USER } from '../../ownership/reowning.ts';
import { requireFirstNode } from './prerequisites.ts';

const LATER = 'private/later.txt';
const steps: Record<string, Step> = { list, read, write: { op: 'write', path: `data/${LATER}`, content: CONTENT } };

/** A volume with files of several owners, which a non-root workload has mounted on the first node. */
export interface HeldVolume {
  volume: Volume;
  /** Lets that workload go on. It must find data and owners as they were. `event` goes on from "after". */
  requireKeptByItsWorkload(event: string): Promise<void>;
  /** Gives that workload up, and requires the same of a new one on the node. */
  requireKeptOn(node: string, event: string): Promise<void>;
}

export async function holdVolume(fixtures: Fixtures): Promise<HeldVolume> {
  const { volumes, workloads, cluster } = fixtures;
  requireFirstNode(fixtures);
  const volume = await volumes.create({ driver: 'witness' });
  const mounts = { data: volume };
  const before = await workloads.run({ mounts, steps: { seed, list } });
  for (const step of ['seed', 'list']) succeeded(before, step);
  // With no fsGroup, which would mend the owners at every mount.
  const holder = await workloads.submit({ mounts, steps, user: USER, isService: true });
  await holder.running();

  async function requireKept(after: Report, event: string): Promise<void> {
    requireData(after.result('read'), `on ${after.node} after ${event}`);
    failOn(ownerChanges(before, after, `After ${event}, a workload on ${after.node} saw other owners or modes.`));
    requireWritten(after);
    // A Nomad plugin's files can be read only by a command on the node.
    if (cluster.platform === 'nomad' && !cluster.capabilities.exec) return;
    requireData({ content: await volumes.stored(volume, LATER) }, `in the driver's storage after ${event}`);
  }
  return {
    volume,
    requireKeptByItsWorkload: async (event) => requireKept(await holder.finish(), event),
    async requireKeptOn(node, event) {
      await holder.abandon();
      await volumes.released(volume);
      await requireKept(await workloads.run({ mounts, steps, user: USER, node }), event);
    },
  };
}
