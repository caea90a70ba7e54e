import { check, fail, type Fixtures } from '../../harness/sdk/index.ts';
import { requireWritten, write } from '../attach/data.ts';
import { beforeTheUpgrade, theUpgrade, upgradeCluster } from './versions.ts';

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
    summary: `A volume whose driver attaches was mounted on ${report.node} without an attachment to that node.`,
    facts: { node: report.node, seen: `attached to ${attached.join(', ') || 'no node'}` },
  });
}

export const newVolumeAttaches = check(
  {
    id: 'upgrade/new-volume-attaches',
    title: 'A driver that was installed before an upgrade still attaches new volumes',
    why: 'Mounted volumes hide the break: it shows days later, when a workload moves.',
    fix: "Compare the two releases' credentials and roles of whatever attaches, and see that the driver is registered again.",
    reference: 'https://github.com/k3s-io/k3s/issues/732',
    needs: ['upgrade', 'csi'],
  },
  async (fixtures) => {
    await beforeTheUpgrade(attachOne(fixtures));

    const versions = await upgradeCluster(fixtures);

    const node = await attachOne(fixtures);
    return `Before and after ${theUpgrade(versions)}, a new volume was attached to ${node} and written.`;
  },
);
