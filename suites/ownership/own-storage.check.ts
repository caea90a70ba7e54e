import { check, entryOf, fail, ownerAndMode, unsupported, writeError } from '../../harness/sdk/index.ts';
import type { Access, Declaration, Entry, Fixtures, Volume } from '../../harness/sdk/index.ts';
import { ADD_ONS_WORK } from '../addons/prerequisites.ts';
import { writeAsUser } from './non-root.check.ts';
import { DEFAULT_POLICY, FS_GROUP, missingFsType, USER } from './reowning.ts';

interface Tried {
  volume: Volume;
  isShared: boolean;
  declared: Declaration;
  root: Entry;
  error: string | undefined;
}

function promises({ deployment }: Fixtures, own: string, access: Access): boolean {
  return (deployment.ownSettings?.[own]?.accessModes ?? ['ReadWriteOnce']).includes(access);
}

async function tryToWrite({ volumes, workloads }: Fixtures, own: string, isShared: boolean): Promise<Tried> {
  const volume = await volumes.create({ own, ...(isShared && { access: 'ReadWriteMany' }) });
  const seen = await writeAsUser({ workloads }, volume);
  return { ...seen, volume, isShared, declared: await volumes.declared(volume) };
}

/** What both checks share: for each class or plugin, a new volume and one try to write to it. */
function tryEach(fixtures: Fixtures): Promise<Map<string, PromiseSettledResult<Tried>>> {
  const { ownStorage } = fixtures;
  const attempt = (own: string): Promise<Tried> => tryToWrite(fixtures, own, !promises(fixtures, own, 'ReadWriteOnce'));
  return Promise.allSettled(ownStorage.map(attempt)).then(
    (all) => new Map(all.map((tried, index) => [ownStorage[index] ?? '', tried])),
  );
}

async function triedOn({ once }: Fixtures, own: string): Promise<Tried> {
  const tried = (await once(tryEach)).get(own);
  if (tried?.status !== 'fulfilled') throw tried?.reason;
  return tried.value;
}

/** Whether the kubelet is to give the volume the pod's group, and what says so. */
export function promiseOf(
  { attaches, fsGroupPolicy = DEFAULT_POLICY, fsType }: Declaration,
  isShared = false,
): [boolean, string] {
  if (attaches === undefined) return [false, 'it is not a CSI volume'];
  if (fsGroupPolicy !== DEFAULT_POLICY) return [fsGroupPolicy === 'File', `fsGroupPolicy ${fsGroupPolicy}`];
  if (isShared) return [false, 'the default fsGroupPolicy, which skips a ReadWriteMany volume'];
  return [Boolean(fsType), `the default fsGroupPolicy, and ${fsType ? `fsType ${fsType}` : 'no fsType'}`];
}

export function causeOf({ declared, root, isShared }: Omit<Tried, 'volume'>): { key: string; fix?: string } {
  const { driver, attaches, fsGroupPolicy = DEFAULT_POLICY, fsType } = declared;
  const isDefault = attaches !== undefined && fsGroupPolicy === DEFAULT_POLICY;
  if (isDefault && isShared) {
    return {
      key: 'shared-volume-without-fsgroup',
      fix: `Set fsGroupPolicy: File in the CSIDriver ${driver}, or make its ReadWriteMany volumes writable for all (0777).`,
    };
  }
  return isDefault && !fsType ? missingFsType(declared) : { key: `root-only: ${ownerAndMode(root)}` };
}

/** Nomad's way, for want of fsGroup. */
async function writeAfterHandOver({ jobs }: Fixtures, volume: Volume): Promise<string> {
  const report = await jobs.run({
    volume,
    user: USER,
    prestart: { chown: { op: 'chown', path: 'data', uid: USER, gid: USER } },
    steps: { list: { op: 'list', path: 'data' }, write: { op: 'write', path: 'data/mine.txt', content: 'mine' } },
  });
  const root = ownerAndMode(entryOf(report, 'list'));
  const error = writeError(report, 'write');
  if (error === undefined) return `user ${USER} wrote to it after a prestart task had handed it over (${root}).`;
  return fail({
    key: `root-only: ${root}`,
    summary: 'A non-root task cannot write to the volume, even after a prestart task has handed it over.',
    facts: { seen: `user ${USER} got ${error}; owner and mode ${root}` },
  });
}

export const ownStorageIsWritable = check(
  {
    id: 'ownership/own-storage-is-writable-without-root',
    title: 'A non-root workload can write to a new volume of your own storage',
    why: 'Most charts and jobs run without root, and fail at their first write.',
    fix: 'Make new volumes writable for all (0777), or serve them in a way that fsGroup applies to.',
    reference: 'https://github.com/kubernetes/cloud-provider-openstack/issues/1362',
    needs: ['own-storage'],
    dependsOn: ADD_ONS_WORK,
    volumes: 2,
  },
  (fixtures) =>
    fixtures.parts(fixtures.ownStorage, async (own) => {
      const first = await triedOn(fixtures, own);
      // fsGroup treats the two kinds differently.
      const hasBoth = fixtures.workloads.hasFsGroup && !first.isShared && promises(fixtures, own, 'ReadWriteMany');
      const tried = hasBoth && first.error === undefined ? await tryToWrite(fixtures, own, true) : first;

      const { volume, isShared, declared, root, error } = tried;
      if (error === undefined)
        return `user ${USER} wrote to it${hasBoth ? ', and to a ReadWriteMany one' : ''}. Its root is ${ownerAndMode(root)}.`;
      if (!fixtures.workloads.hasFsGroup) return writeAfterHandOver(fixtures, volume);
      return fail({
        summary: `A non-root pod cannot write to a new ${isShared ? 'ReadWriteMany ' : ''}volume.`,
        facts: {
          seen: `user ${USER} with fsGroup ${FS_GROUP} got ${error}; owner and mode ${ownerAndMode(root)}`,
          declared: `${declared.driver}: ${promiseOf(declared, isShared)[1]}`,
        },
        ...causeOf(tried),
      });
    }),
);

export const ownStorageGetsTheGroup = check(
  {
    id: 'ownership/own-storage-is-reowned-as-declared',
    title: 'fsGroup applies to a volume of your own storage, if its driver declares that',
    why: 'Charts rely on the declared policy, and a volume that keeps its group locks their pods out.',
    fix: 'Let the driver or the kubelet change the group, or declare fsGroupPolicy: None in the CSIDriver.',
    needs: ['kubernetes', 'own-storage'],
    dependsOn: ADD_ONS_WORK,
    volumes: 1,
  },
  (fixtures) =>
    fixtures.parts(fixtures.ownStorage, async (own) => {
      const { declared, root, isShared } = await triedOn(fixtures, own);

      const [promised, why] = promiseOf(declared, isShared);
      const seen = `its root is ${ownerAndMode(root)}`;
      if (!promised) unsupported(`${seen}, and no group is promised: ${why}.`);
      if (root.gid !== FS_GROUP) {
        fail({
          key: 'fsgroup-not-applied',
          summary: `fsGroup ${FS_GROUP} was not applied to a volume whose driver declares that it is.`,
          facts: { seen, declared: `${declared.driver}: ${why}` },
        });
      }
      return `${seen}, as ${why} promises.`;
    }),
);
