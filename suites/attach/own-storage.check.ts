import { check, fail, skip, unsupported, writeError } from '../../harness/sdk/index.ts';
import type { Fixtures, WorkloadRequest } from '../../harness/sdk/index.ts';
import { ADD_ONS_WORK } from '../addons/prerequisites.ts';
import { FS_GROUP, USER } from '../ownership/reowning.ts';
import { read, requireData, write } from './data.ts';

/** Root where nothing hands a volume to a group. Elsewhere not, since the cluster may admit no root. */
function writer({ workloads }: Fixtures): Pick<WorkloadRequest, 'user' | 'fsGroup'> {
  return workloads.hasFsGroup ? { user: USER, fsGroup: FS_GROUP } : {};
}

export const ownStorageAttaches = check(
  {
    id: 'attach/own-storage-attaches-as-declared',
    title: 'A volume of your own storage is attached and detached, if its driver declares that',
    why: 'A driver that promises attachment and does not keep it leaves every workload waiting, or its volume tied to a node.',
    fix: "Deploy the driver's attacher with the roles that it needs, or declare that the driver does not attach.",
    reference: 'https://github.com/rook/rook/issues/3744',
    needs: ['own-storage'],
    dependsOn: ADD_ONS_WORK,
    volumes: 1,
  },
  (fixtures) =>
    fixtures.parts(fixtures.ownStorage, async (own) => {
      const { volumes, workloads } = fixtures;
      const volume = await volumes.create({ own });
      const workload = await workloads.submit({ ...writer(fixtures), mounts: { data: volume }, steps: {} });
      await workload.running();

      const nodes = await volumes.attachedTo(volume);

      const { node } = await workload.finish();
      const { driver, attaches } = await volumes.declared(volume);
      if (!attaches) unsupported(`mounted on ${node}, and no attachment is promised (${driver}).`);
      if (!nodes.includes(node)) {
        fail({
          key: 'mounted-without-attachment',
          summary: 'A volume was mounted without the attachment that its driver requires.',
          facts: { driver, node, seen: `attached to ${nodes.join(', ') || 'no node'}` },
        });
      }
      await volumes.released(volume);
      return `attached to ${node}, and detached again.`;
    }),
);

export const ownStorageKeepsData = check(
  {
    id: 'attach/own-storage-keeps-its-data',
    title: 'What a workload writes to your own storage is there for the next',
    why: "When a driver's mounts do not reach the node, writes land beside the volume and are silently lost.",
    fix: "Let the driver's mounts reach the node. On Kubernetes, mount the kubelet's directory with mountPropagation: Bidirectional.",
    reference: 'https://github.com/rancher/rke/issues/765',
    needs: ['own-storage'],
    dependsOn: ADD_ONS_WORK,
    volumes: 1,
  },
  (fixtures) =>
    fixtures.parts(fixtures.ownStorage, async (own) => {
      const { volumes, workloads } = fixtures;
      const volume = await volumes.create({ own });
      const common = { ...writer(fixtures), mounts: { data: volume } };
      const error = writeError(await workloads.run({ ...common, steps: { write } }), 'write');
      if (error !== undefined)
        skip(`nothing could be written (${error}): see ownership/own-storage-is-writable-without-root.`);
      await volumes.released(volume);

      const report = await workloads.run({ ...common, steps: { read } });

      requireData(report.result('read'), 'for the next workload');
      return `read again by a new workload on ${report.node}.`;
    }),
);
