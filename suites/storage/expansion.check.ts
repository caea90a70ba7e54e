import { check, fail, succeeded, unsupported, type Fixtures, type Report, type Step } from '../../harness/sdk/index.ts';
import { read, requireData, requireWritten, write } from '../attach/data.ts';
import { onEachStorage, type OfferedStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import type { Placed } from './storage.ts';

const stat: Step = { op: 'stat', path: 'data' };

/** Compares the sizes that workloads saw. A volume that is a directory or a bucket shows no size of its own. */
export function judgeGrowth(capacity: number, before: number, after: number): string {
  if (before > capacity * 1.1 || before < capacity * 0.7)
    return "Its file system does not show the volume's size, so only the reported capacity shows that it grew.";
  if (after > before) return `Its file system grew from ${before} to ${after} bytes.`;
  return fail({
    key: 'file-system-did-not-grow',
    summary: 'A volume was reported as expanded, and its file system is as small as before.',
    facts: { seen: `${after} bytes` },
    fix: 'Have the driver ask for node expansion, and give its node plugin the tool that grows the file system. Nomad expands only a mounted volume on its node, so there the plugin must also grow the file system when it stages it.',
  });
}

/** Writes to a new volume, and has `grow` double it and return what a workload then read and measured. */
async function doubles(
  { volumes, workloads }: Fixtures,
  storage: OfferedStorage,
  grow: (placed: Placed, bytes: number) => Promise<Report>,
): Promise<string> {
  if (!storage.offer.expansion) unsupported('it does not promise expansion.');
  const placed = await storage.create();
  const before = await workloads.run({ ...placed.use, steps: { write, stat } });
  requireWritten(before);
  const capacity = await volumes.capacity(placed.volume);

  const after = await grow(placed, 2 * capacity);

  requireData(after.result('read'), 'after the volume was expanded');
  const growth = judgeGrowth(capacity, succeeded(before, 'stat').bytes ?? 0, succeeded(after, 'stat').bytes ?? 0);
  return `it grew from ${capacity} to ${await volumes.capacity(placed.volume)} bytes, and kept its data. ${growth}`;
}

export const offline = check(
  {
    id: 'storage/unused-volume-expands',
    title: 'A volume of each class or plugin that promises expansion grows while nobody uses it, and keeps its data',
    why: 'The request is accepted whether or not anything acts on it, and is made when the disk is already full.',
    fix: "Read the driver's log of ControllerExpandVolume and NodeExpandVolume, or do not promise expansion.",
    needs: ['storage', 'expansion'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage((fixtures, storage) =>
    doubles(fixtures, storage, async ({ volume, use }, bytes) => {
      await fixtures.volumes.released(volume);
      const expansion = await fixtures.volumes.expand(volume, bytes);
      const workload = await fixtures.workloads.submit({ ...use, steps: { read, stat } });
      await workload.running();
      await expansion.finished();
      return workload.finish();
    }),
  ),
);

export const online = check(
  {
    id: 'storage/mounted-volume-expands',
    title: 'A volume of each class or plugin that expands volumes in use grows under its workload, and keeps its data',
    why: 'A database whose disk is filling up cannot be stopped for it.',
    fix: "Read the driver's log of ControllerExpandVolume and NodeExpandVolume, or do not promise expansion.",
    needs: ['storage', 'expansion'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage((fixtures, storage) =>
    doubles(fixtures, storage, async ({ volume, use }, bytes) => {
      const workload = await fixtures.workloads.submit({ ...use, steps: { read, stat } });
      await workload.running();
      await (await fixtures.volumes.expand(volume, bytes)).finished();
      return workload.finish();
    }),
  ),
);
