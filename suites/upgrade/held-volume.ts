import { succeeded } from '../../harness/sdk/index.ts';
import type { DriverCall, Fixtures, Report, Step, Upgrade, Volume, Workload } from '../../harness/sdk/index.ts';
import { read, requireData, requireWritten } from '../attach/data.ts';
import { list, seed } from '../ownership/owned-files.ts';
import { FS_GROUP, USER } from '../ownership/reowning.ts';
import { beforeTheUpgrade, upgradeCluster } from './versions.ts';

export const LATER = { file: 'private/later.txt', content: 'written after the upgrade' };
const writeTo = (file: string): Step => ({ op: 'write', path: `data/${file}`, content: LATER.content });

/** The steps after the upgrade have all ended. One that threw is the trouble only of the checks that await it. */
export interface HeldVolume extends Upgrade {
  /** By a workload on the old release. */
  before: Report;
  attached: { before: string[]; after: string[] };
  /** What the driver was asked while the holder ran through the upgrade. */
  calls: DriverCall[];
  /** By the workload that held the volume through the upgrade. */
  held: Promise<Report>;
  released: Promise<void>;
  /** By a workload that mounted it afresh, on the new release. */
  next: Promise<Report>;
}

async function mountOnTheOldRelease({
  volumes,
  workloads,
}: Fixtures): Promise<{ volume: Volume; before: Report; holder: Workload }> {
  const volume = await volumes.create({ driver: 'witness' });
  const mounts = { data: volume };
  const asUser = { mounts, user: USER, fsGroup: FS_GROUP };
  succeeded(await workloads.run({ mounts, steps: { seed } }), 'seed');
  const before = await workloads.run({ ...asUser, steps: { list, read, write: writeTo('private/earlier.txt') } });
  succeeded(before, 'list');
  requireData(before.result('read'), 'for the next workload');
  requireWritten(before);
  // So that no call on behalf of those two comes during the upgrade.
  await volumes.released(volume);
  const holder = await workloads.submit({ ...asUser, steps: { list, read, write: writeTo(LATER.file) } });
  await holder.running();
  return { volume, before, holder };
}

/** A workload holds a volume with data through the upgrade, and then another mounts it. */
export async function volumeHeldThroughTheUpgrade(fixtures: Fixtures): Promise<HeldVolume> {
  const { volumes, workloads } = fixtures;
  const { volume, before, holder } = await beforeTheUpgrade(mountOnTheOldRelease(fixtures));
  const attachedBefore = await volumes.attachedTo(volume);
  if (attachedBefore.length === 0) throw new Error('The volume is mounted, and no attachment of it can be seen.');
  const earlierCalls = await volumes.calls(volume);

  const versions = await upgradeCluster(fixtures);

  const calls = (await volumes.calls(volume)).slice(earlierCalls.length);
  const attached = { before: attachedBefore, after: await volumes.attachedTo(volume) };
  const held = holder.finish().catch((error: unknown) => holder.abandon().then(() => Promise.reject(error)));
  await Promise.allSettled([held]);
  const released = volumes.released(volume);
  await Promise.allSettled([released]);
  const readLater: Step = { op: 'read', path: `data/${LATER.file}` };
  const next = workloads.run({
    mounts: { data: volume },
    user: USER,
    fsGroup: FS_GROUP,
    steps: { list, read, readLater },
  });
  await Promise.allSettled([next]);
  return { ...versions, before, attached, calls, held, released, next };
}
