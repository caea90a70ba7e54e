import { check, entryOf, fail, ownerAndMode, unsupported, writeError } from '../../harness/sdk/index.ts';
import type { Entry, Fixtures, Volume } from '../../harness/sdk/index.ts';
import { ADD_ONS_WORK } from '../addons/prerequisites.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';
import { FS_GROUP, ownershipFinding, USER } from './reowning.ts';

export async function writeAsUser(
  { workloads }: Pick<Fixtures, 'workloads'>,
  volume: Volume,
): Promise<{ root: Entry; error: string | undefined }> {
  const report = await workloads.run({
    mounts: { data: volume },
    user: USER,
    fsGroup: FS_GROUP,
    steps: { list: { op: 'list', path: 'data' }, write: { op: 'write', path: 'data/mine.txt', content: 'mine' } },
  });
  if (report.uid !== USER) {
    fail({ key: 'wrong-user', summary: `The workload ran as user ${report.uid}, and had asked for ${USER}.` });
  }
  return { root: entryOf(report, 'list'), error: writeError(report, 'write') };
}

export const nonRootWrites = check(
  {
    id: 'ownership/non-root-workload-can-write',
    title: "A non-root workload can write to a new volume, by the platform's own means",
    why: 'A new volume belongs to root. Without help from the platform, every workload needs a privileged step to use it.',
    fix: "Give the StorageClass an fsType, and keep the driver's fsGroupPolicy at the default or File.",
    reference: 'https://github.com/hashicorp/nomad/issues/8892',
    needs: ['csi'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();

    const { root, error } = await writeAsUser({ workloads }, volume);

    if (error === undefined) return `User ${USER} wrote to it. Its root is ${ownerAndMode(root)}.`;
    const seen = `user ${USER} got ${error} on a volume with the owner and mode ${ownerAndMode(root)}`;
    if (!workloads.hasFsGroup && error === 'EACCES') {
      unsupported(`The platform has no means to hand a volume to a workload's user: ${seen}.`);
    }
    return fail(
      ownershipFinding({ request: volume.request, declared: await volumes.declared(volume) }, true, { seen }),
    );
  },
);

export const defaultClass = check(
  {
    id: 'ownership/default-class-is-writable-without-root',
    title: 'A non-root pod with fsGroup can write to a volume of the default StorageClass',
    why: 'Most charts run without root and ask for no class, so this is the first volume that a new user gets.',
    fix: 'Make new volumes writable for all (0777), or serve them in a way that fsGroup applies to.',
    reference: 'https://github.com/k3s-io/k3s/issues/3785',
    needs: ['kubernetes', 'probe'],
    dependsOn: [...VOLUMES_WORK, ...ADD_ONS_WORK],
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create({ driver: 'cluster-default' });

    const { root, error } = await writeAsUser({ workloads }, volume);

    const { storageClass = '' } = await volumes.declared(volume);
    if (error !== undefined) {
      fail({
        key: `default-class-is-root-only: ${ownerAndMode(root)}`,
        summary: `A non-root pod cannot write to a volume of the default StorageClass ${storageClass}.`,
        facts: {
          class: storageClass,
          seen: `user ${USER} with fsGroup ${FS_GROUP} got ${error}; owner and mode ${ownerAndMode(root)}`,
        },
      });
    }
    return `User ${USER} wrote to a volume of ${storageClass}. Its root is ${ownerAndMode(root)}.`;
  },
);
