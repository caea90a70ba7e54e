import {
  check,
  entryOf,
  fail,
  failOn,
  ownerAndMode,
  succeeded,
  unsupported,
  writeError,
} from '../../harness/sdk/index.ts';
import type { Report, Seed, Step } from '../../harness/sdk/index.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';
import { differences, FS_GROUP, ownershipFinding, SEED, show, USER } from './reowning.ts';
import { seed } from './walk.check.ts';

const list: Step = { op: 'list', path: 'data' };
const writeIn = (directory: string): Step => ({ op: 'write', path: `data/${directory}/mine.txt`, content: 'mine' });
const directoryOf = (gid: number): Seed[string] => ({ type: 'directory', uid: 0, gid, mode: 0o2775 });

export const supplementalGroups = check(
  {
    id: 'ownership/supplemental-groups-give-access-and-change-no-file',
    title: 'A supplemental group lets a pod write where that group may, and re-owns nothing',
    why: 'This is how pods use shared storage whose groups are managed elsewhere.',
    fix: "See that the container runtime gives the process the pod's supplementalGroups.",
    needs: ['kubernetes', 'csi'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'Neither the kubelet nor a container runtime has a setting that drops these groups.',
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();
    const before = (await seed({ workloads }, new Map([[volume, { team: directoryOf(4000) }]])))(volume);

    const report = await workloads.run({
      mounts: { data: volume },
      user: USER,
      supplementalGroups: [4000],
      steps: { list, write: writeIn('team') },
    });

    const after = succeeded(report, 'list').entries ?? {};
    const error = writeError(report, 'write');
    if (differences(before, after).length > 0) {
      fail({
        key: 'supplemental-group-changed-files',
        summary: 'A pod with a supplemental group and no fsGroup changed the owners or modes of a volume.',
        facts: { before: show(before), seen: show(after) },
      });
    }
    if (error !== undefined) {
      fail({
        key: 'supplemental-group-gives-no-access',
        summary: 'A pod could not write to a directory of its supplemental group.',
        facts: { expected: 'the group 4000', seen: `${error}, with the groups ${report.groups.join(', ')}` },
      });
    }
    return `With the groups ${report.groups.join(', ')} it wrote to the group's directory, and no file changed.`;
  },
);

export const twoGroups = check(
  {
    id: 'ownership/two-groups-share-a-volume',
    title: 'Two pods with different fsGroups both keep writing to one shared volume',
    why: 'If each new pod re-owns the volume, it locks out the pods that are already running.',
    fix: 'Keep the default fsGroupPolicy for a driver whose volumes are shared.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/66323',
    needs: ['kubernetes', 'csi'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create({ access: 'ReadWriteMany' });
    const seeds = new Map([[volume, { first: directoryOf(FS_GROUP), second: directoryOf(4000) }]]);
    const before = (await seed({ workloads }, seeds))(volume);
    const mounts = { data: volume };
    const first = await workloads.submit({
      mounts,
      user: USER,
      fsGroup: FS_GROUP,
      steps: { list, write: writeIn('first') },
    });
    await first.running();

    const second = await workloads.run({
      mounts,
      user: USER + 1,
      fsGroup: 4000,
      steps: { list, write: writeIn('second') },
    });

    const subject = { request: volume.request, declared: await volumes.declared(volume) };
    const lockedOut = (report: Report): boolean => writeError(report, 'write') !== undefined;
    failOn(
      [await first.finish(), second].filter(lockedOut).map((report) =>
        ownershipFinding(subject, false, {
          who: `user ${report.uid}, with the groups ${report.groups.join(', ')}, got ${report.result('write').error}`,
          before: show(before),
          seen: show(succeeded(report, 'list').entries ?? {}, Object.keys(before)),
        }),
      ),
    );
    return 'Each wrote to the directory of its own group, the first after the second had started.';
  },
);

export const mountGroup = check(
  {
    id: 'ownership/driver-is-handed-the-group',
    title: 'A driver with VOLUME_MOUNT_GROUP is given fsGroup, and the kubelet leaves the files alone',
    why: 'On storage such as SMB the group can only be set at mount time, and chown fails.',
    fix: 'See that the driver reports VOLUME_MOUNT_GROUP and applies the group that it is given.',
    needs: ['kubernetes', 'witness-mount-group'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, workloads, nodes }) => {
    const volume = await volumes.create({ driver: 'witness-mount-group' });
    const { '.': _root, ...files } = (await seed({ workloads }, new Map([[volume, SEED]])))(volume);

    const report = await workloads.run({ mounts: { data: volume }, fsGroup: FS_GROUP, steps: { list } });

    const publish = (await volumes.calls(volume)).findLast(({ method }) => method === 'NodePublishVolume');
    const after = succeeded(report, 'list').entries ?? {};
    const root = entryOf(report, 'list');
    if (publish && !publish.mountGroup) {
      const lack = await nodes.lacks({ gate: 'DelegateFSGroupToCSIDriver', since: '1.23' });
      if (lack !== undefined) unsupported(`NodePublishVolume carried no group: ${lack}.`);
    }
    if (publish?.mountGroup !== String(FS_GROUP)) {
      fail({
        key: 'mount-group-not-passed',
        summary: 'The driver was not told the group.',
        facts: { expected: `volume_mount_group ${FS_GROUP}`, seen: publish?.mountGroup || 'none' },
      });
    }
    if (differences(files, after).length > 0) {
      fail({
        key: 'mount-group-volume-was-walked',
        summary: 'The kubelet re-owned a volume whose driver applies the group itself.',
        facts: { before: show(files), seen: show(after) },
      });
    }
    if (root.gid !== FS_GROUP) {
      fail({
        key: 'mount-group-not-applied',
        summary: 'The driver was told the group, and the volume does not have it.',
        facts: { expected: `the group ${FS_GROUP}`, seen: ownerAndMode(root) },
      });
    }
    return `NodePublishVolume carried the group, the root is ${ownerAndMode(root)}, and no file below it changed.`;
  },
);
