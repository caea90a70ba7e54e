import { fail, type Fixtures } from '../../harness/sdk/index.ts';
import { requireWritten, write } from '../attach/data.ts';
import { step, type Crossing, type Versions } from './versions.ts';

/** Returns the node. */
async function attachOne({ volumes, workloads }: Fixtures): Promise<string> {
  const volume = await volumes.create();
  const workload = await workloads.submit({ mounts: { data: volume }, steps: { write } });
  await workload.running();
  const attached = await volumes.attachedTo(volume);
  const report = await workload.finish();
  requireWritten(report);
  if (attached.includes(report.node)) return report.node;
  return fail({
    key: 'mounted-without-attachment',
    summary: 'A volume whose driver attaches was mounted without an attachment to its node.',
    facts: { node: report.node, seen: `attached to ${attached.join(', ') || 'no node'}` },
  });
}

export const NEW_VOLUME = 'upgrade/new-volume-attaches';

export const newVolume: Crossing<Versions & { node: string }> = {
  async observe(fixtures, upgrade) {
    await attachOne(fixtures);
    const versions = await upgrade();
    return { ...versions, node: await attachOne(fixtures) };
  },
  rows: [
    {
      id: NEW_VOLUME,
      title: 'A driver that was installed before an upgrade still attaches new volumes',
      why: 'Mounted volumes hide the break: it shows days later, when a workload moves.',
      fix: "Compare the two releases' credentials and roles of whatever attaches, and see that the driver is registered again.",
      reference: 'https://github.com/k3s-io/k3s/issues/732',
      needs: ['upgrade', 'csi'],
      judge: (seen) => `Before and after ${step(seen)}, a new volume was attached to ${seen.node} and written.`,
    },
  ],
};
