import { check, entryOf, fail, succeeded, unsupported } from '../../harness/sdk/index.ts';
import type { Fixtures, Step, WorkloadRequest } from '../../harness/sdk/index.ts';
import { FILE, requireData, requireWritten, write } from '../attach/data.ts';
import { promiseOf } from '../ownership/own-storage.check.ts';
import { FS_GROUP, USER } from '../ownership/reowning.ts';
import { onEachStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import type { Storage } from './storage.ts';

const list: Step = { op: 'list', path: 'data' };
const OTHER_GROUP = 4000;

export const subPath = check(
  {
    id: 'storage/subpath-is-a-part-of-the-volume',
    title: 'A subPath of a volume of each class is made, and what a pod writes there lands in the volume',
    why: 'Charts mount parts of one volume by subPath.',
    fix: "Let root on the node make directories in the volume, and keep the kubelet's directory on a shared mount.",
    needs: ['kubernetes', 'storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
    onlyAPatchBreaks: 'The kubelet itself makes and mounts a subPath, and has no setting for it.',
  },
  onEachStorage(async ({ workloads }, storage) => {
    const { volume, use } = await storage.create();

    const report = await workloads.run({
      ...use,
      mounts: { data: { volume, subPath: 'part/of/it' }, whole: volume },
      steps: { write, read: { op: 'read', path: `whole/part/of/it/${FILE}` } },
    });

    requireWritten(report);
    requireData(report.result('read'), 'in the whole volume, below the subPath');
    return 'a file that was written through a new subPath is in the volume.';
  }),
);

/** The kernel shows these under their own names, and a container's mount inherits them. Others it renames, or the runtime resets. */
const VISIBLE_OPTIONS = new Set(['noatime', 'nodiratime']);

export const mountOptions = check(
  {
    id: 'storage/mount-options-are-applied',
    title: "A volume is mounted with its class's mount options",
    why: 'An option that is dropped changes how safe or how fast the storage is, and nobody is told.',
    fix: 'Have the driver pass the mount flags of the volume capability to mount, or take the options out of the class.',
    needs: ['storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(async ({ workloads, advise }, storage) => {
    const wanted = storage.offer.mountOptions.flatMap((options) => options.split(','));
    if (wanted.length === 0) unsupported('it has no mount options.');
    const { use } = await storage.create();

    const report = await workloads.run({ ...use, steps: { stat: { op: 'stat', path: 'data' } } });

    const { mountOptions: seen = [] } = succeeded(report, 'stat');
    const absent = wanted.filter((option) => !seen.includes(option));
    const dropped = absent.filter((option) => VISIBLE_OPTIONS.has(option));
    if (dropped.length > 0) {
      fail({
        key: `mount-options-dropped: ${dropped.join(',')}`,
        summary: `A volume was mounted without the options ${dropped.join(', ')} of its class.`,
        facts: { seen: seen.join(',') },
      });
    }
    if (absent.length === wanted.length)
      unsupported(`none of ${wanted.join(', ')} shows in a workload's mount table, which proves nothing.`);
    if (absent.length > 0)
      advise(`The options ${absent.join(', ')} of ${storage.offer.name} do not show in a workload's mount table.`);
    return `it is mounted with ${wanted.filter((option) => seen.includes(option)).join(', ')}.`;
  }),
);

/** Has a pod write a file under one fsGroup, and requires that the next pod's fsGroup is applied to it. */
async function changesTheGroup(
  { volumes, workloads }: Fixtures,
  storage: Storage,
  fsGroupChangePolicy: 'Always' | 'OnRootMismatch',
): Promise<Omit<WorkloadRequest, 'steps'>> {
  const { volume, use } = await storage.create();
  const first = await workloads.run({ ...use, user: USER, fsGroup: FS_GROUP, steps: { write } });
  const [isPromised, why] = promiseOf(await volumes.declared(volume));
  if (!isPromised) unsupported(`no group is promised: ${why}.`);
  if (![volume.request.access].flat().includes('ReadWriteOnce') && !why.includes('File')) {
    unsupported('no group is promised for a ReadWriteMany volume under the default fsGroupPolicy.');
  }
  await volumes.released(volume);
  const next = { ...use, user: USER, fsGroup: OTHER_GROUP, fsGroupChangePolicy };
  // The user's own group, to which no fsGroup would set it.
  const chown: Step = { op: 'chown', path: `data/${FILE}`, uid: USER, gid: USER };

  const report = await workloads.run({ ...next, steps: { list, chown } });

  const root = entryOf(report, 'list');
  if (root.gid !== OTHER_GROUP) {
    fail({
      key: 'fsgroup-not-applied',
      summary: `fsGroup ${OTHER_GROUP} was not applied to a volume whose driver declares that it is.`,
      facts: { seen: `its root has the group ${root.gid}`, declared: why },
    });
  }
  requireWritten(first);
  // The kubelet changes the root last, so a root that is right over a file that is not is the driver's own work.
  if (entryOf(report, 'list', FILE).gid !== OTHER_GROUP)
    unsupported('its driver applies the group itself, and only to the root.');
  return next;
}

const fsGroup = {
  fix: 'Let the driver or the kubelet change the group, or declare fsGroupPolicy: None in the CSIDriver.',
  volumes: 1,
  dependsOn: CLUSTER_WORKS,
};

export const fsGroupAlways = check(
  {
    ...fsGroup,
    id: 'storage/fsgroup-always-changes-the-files',
    title: "With fsGroupChangePolicy: Always, a volume's files get each new pod's fsGroup",
    why: 'A chart whose new release has another group must still open its old files.',
    needs: ['kubernetes', 'storage'],
  },
  onEachStorage(async (fixtures, storage) => {
    await changesTheGroup(fixtures, storage, 'Always');

    return `a file of the group ${FS_GROUP} got the next pod's fsGroup ${OTHER_GROUP}.`;
  }),
);

export const fsGroupOnRootMismatch = check(
  {
    ...fsGroup,
    id: 'storage/fsgroup-on-root-mismatch-changes-the-files-once',
    title: "With fsGroupChangePolicy: OnRootMismatch, a volume's files get a new fsGroup, and are then left alone",
    why: 'Walking millions of files at each start keeps a pod waiting for hours.',
    needs: ['kubernetes', 'storage'],
  },
  onEachStorage(async (fixtures, storage) => {
    const next = await changesTheGroup(fixtures, storage, 'OnRootMismatch');

    const report = await fixtures.workloads.run({ ...next, steps: { list } });

    // A driver that applies the group itself is not told the policy, and no object says that it does.
    if (entryOf(report, 'list', FILE).gid !== USER)
      unsupported(
        'the files got the new group, and get it again at every mount. Only a driver that applies the group itself does that.',
      );
    return `the files got the new fsGroup ${OTHER_GROUP}, and the next mount left them alone.`;
  }),
);
