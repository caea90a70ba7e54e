import { check, Failure, skip, unsupported, type Access, type Check, type Fixtures } from '../../harness/sdk/index.ts';
import { read, requireData, requireWritten, write } from '../attach/data.ts';
import { onEachStorage, type OfferedStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import {
  isADeviceThatKeepsItsBytes,
  isSharedAcrossNodes,
  refusesASecondWriter,
  refusesWritesWhenReadOnly,
  requireReadOnly,
  written,
} from './promises.ts';
import { notPromised } from './undeclared.ts';

function withAccess(
  access: Access,
  promise: (fixtures: Fixtures, storage: OfferedStorage) => Promise<string>,
): Check['run'] {
  const request = access === 'ReadWriteMany' ? { access } : undefined;
  return onEachStorage((fixtures, storage) => {
    if (!storage.offer.accessModes.includes(access))
      return notPromised(fixtures, storage, { mode: access, key: 'accessModes', request });
    return promise(fixtures, storage).catch((error: unknown) => {
      if (!(error instanceof Failure && error.findings[0]?.key === 'write-refused: EACCES')) throw error;
      return skip(`the workload's user may not write to a ${access} volume, to which fsGroup need not apply.`);
    });
  });
}

export const twoPods = check(
  {
    id: 'storage/two-pods-share-a-volume-on-one-node',
    title: "Two pods on one node hold a volume at once, and see each other's files",
    why: 'ReadWriteOnce means one node, not one pod. Rolling updates and backup jobs rely on that.',
    fix: 'Have the driver publish a staged volume at more than one path on a node.',
    needs: ['kubernetes', 'storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(async ({ workloads }, storage) => {
    const { use } = await storage.create();
    const holder = await workloads.submit({ ...use, steps: { read } });
    await holder.running();

    requireWritten(await workloads.run({ ...use, steps: { write } }));

    const seen = await holder.finish();
    requireData(seen.result('read'), 'for the other pod that had the volume mounted');
    return `both had it mounted on ${seen.node}, and one read what the other wrote.`;
  }),
);

export const multiWriter = check(
  {
    id: 'storage/read-write-many-volume-is-shared-across-nodes',
    title: "Workloads on two nodes hold a ReadWriteMany volume at once, and see each other's files",
    why: 'Replicas that share files need it on all of their nodes at the same time.',
    fix: 'See that the driver reaches the same storage from each node, or do not promise ReadWriteMany.',
    needs: ['storage', 'second-node'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  withAccess('ReadWriteMany', isSharedAcrossNodes),
);

export const singleWriter = check(
  {
    id: 'storage/read-write-once-pod-volume-has-one-writer',
    title: 'A ReadWriteOncePod volume serves one workload at a time',
    why: 'A database relies on being the only process that has its files.',
    fix: "Keep the scheduler's VolumeRestrictions plugin on, and use CSI sidecars that know ReadWriteOncePod.",
    needs: ['storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
    onlyAPatchBreaks: 'The kubelet refuses it even when the scheduler does not, and Nomad has no setting for it.',
  },
  withAccess('ReadWriteOncePod', refusesASecondWriter),
);

export const multiReader = check(
  {
    id: 'storage/read-only-many-volume-is-read-on-two-nodes',
    title: 'Workloads on two nodes hold a ReadOnlyMany volume at once, and cannot write to it',
    why: 'Models and reference data are copied once, and then read by every replica.',
    fix: 'See that the driver attaches a read-only volume to several nodes, or do not promise ReadOnlyMany.',
    needs: ['storage', 'second-node'],
    volumes: 2,
    dependsOn: CLUSTER_WORKS,
  },
  withAccess('ReadOnlyMany', async (fixtures, storage) => {
    const { volumes, workloads } = fixtures;
    // Nobody can write to it, or even format it, so its content has to come from a source.
    if (!storage.offer.clone) unsupported('it does not promise clones, so a ReadOnlyMany volume could get no content.');
    const { volume: from } = await written(fixtures, storage);
    await volumes.released(from);
    const placed = await storage.create({ access: 'ReadOnlyMany', from });
    const reader = {
      ...placed.use,
      mounts: { data: { volume: placed.volume, readOnly: true } },
      steps: { read, write },
    };
    const holder = await workloads.submit(reader);
    await holder.running();

    const reports = [await workloads.run({ ...reader, node: await storage.otherNode(placed) }), await holder.finish()];

    for (const report of reports) {
      requireData(report.result('read'), `in a read-only copy on ${report.node}`);
      requireReadOnly(report.result('write'));
    }
    return `read on ${reports.map(({ node }) => node).join(' and ')} at once, and written on neither.`;
  }),
);

export const rawBlock = check(
  {
    id: 'storage/block-volume-keeps-its-data',
    title: 'A raw block volume of each class or plugin that promises them is a device, and keeps its bytes',
    why: 'Databases and storage systems use raw devices, which take another path through the node than file systems.',
    fix: "Mount /dev and the kubelet's plugins directory into the driver, or do not promise Block.",
    needs: ['storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage((fixtures, storage) =>
    storage.offer.block
      ? isADeviceThatKeepsItsBytes(fixtures, storage)
      : notPromised(fixtures, storage, { mode: 'Block', key: 'volumeModes', request: { block: true } }),
  ),
);

export const readOnly = check(
  {
    id: 'storage/read-only-mount-refuses-writes',
    title: 'A volume of each class or plugin that is mounted read-only can be read and not written',
    why: 'Readers are given read-only volumes so that they cannot damage the data.',
    fix: 'Have the driver publish a volume read-only when it is asked to.',
    needs: ['storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
    onlyAPatchBreaks: 'The platform makes the mount read-only in the container, whatever the driver does.',
  },
  onEachStorage(refusesWritesWhenReadOnly),
);
