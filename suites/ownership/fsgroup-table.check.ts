import { failOn, NoVerdict, succeeded, table } from '../../harness/sdk/index.ts';
import type {
  CheckInfo,
  Declaration,
  Fixtures,
  Listing,
  Step,
  Volume,
  VolumeRequest,
} from '../../harness/sdk/index.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';
import { cases, hasMode, type Case } from './fsgroup-cases.ts';
import { FS_GROUP, judgeOwnership, SEED } from './reowning.ts';

interface Rule extends Omit<CheckInfo, 'needs' | 'fix'> {
  covers: (one: Case) => boolean;
  reown: boolean;
}

const KUBELETS_OWN = 'The kubelet decides this before it looks at any setting.';

/** The kubelet's rules. The first that covers a case decides it. */
const rules: Rule[] = [
  {
    id: 'ownership/block-volume-keeps-its-group',
    title: 'fsGroup leaves a raw block device alone',
    why: "The device node is the node's own, and other pods may use it.",
    covers: ({ request }) => request.block === true,
    reown: false,
    onlyAPatchBreaks: KUBELETS_OWN,
  },
  {
    id: 'ownership/read-only-volume-keeps-its-group',
    title: 'fsGroup leaves a volume alone that is mounted read-only, under every policy',
    why: 'A reader must not change what it reads.',
    covers: ({ readOnly }) => readOnly,
    reown: false,
    onlyAPatchBreaks: KUBELETS_OWN,
  },
  {
    id: 'ownership/policy-none-leaves-every-volume-alone',
    title: 'Under the policy None, fsGroup changes no volume',
    why: 'Drivers choose it for storage on which chown fails, or takes hours.',
    covers: ({ request }) => request.driver === 'csi-policy-none',
    reown: false,
  },
  {
    id: 'ownership/policy-file-gives-every-volume-the-group',
    title: 'Under the policy File, fsGroup applies whatever the fsType and access mode',
    why: 'Drivers choose it so that non-root workloads can use volumes that the default policy would skip.',
    covers: ({ request }) => request.driver === 'csi-policy-file',
    reown: true,
  },
  {
    id: 'ownership/volume-without-fstype-keeps-its-group',
    title: 'Under the default policy, fsGroup leaves a volume with no fsType alone',
    why: 'Such a volume may be a network share, where chown is refused or reaches other users.',
    covers: ({ request }) => request.fsType === 'none',
    reown: false,
  },
  {
    id: 'ownership/inline-volume-gets-the-group',
    title: 'Under the default policy, fsGroup applies to an inline volume',
    why: "It is the pod's alone, and a non-root pod could not write to it otherwise.",
    reference: 'https://github.com/kubernetes/kubernetes/issues/89290',
    knownBugs: [
      {
        platform: 'kubernetes',
        versions: '<1.24',
        in: 'kubelet',
        finding: 'fsgroup-not-applied: ReadWriteOnceWithFSType, inline ext4',
        reference: 'https://github.com/kubernetes/kubernetes/issues/89290',
      },
    ],
    covers: ({ request }) => request.lifetime === 'inline',
    reown: true,
  },
  {
    id: 'ownership/ephemeral-volume-gets-the-group',
    title: 'Under the default policy, fsGroup applies to a ReadWriteOnce generic ephemeral volume',
    why: 'Non-root pods use these as scratch space.',
    covers: (one) => one.request.lifetime === 'ephemeral' && hasMode(one, 'ReadWriteOnce'),
    reown: true,
  },
  {
    id: 'ownership/single-node-volume-gets-the-group',
    title: 'Under the default policy, fsGroup applies to the files, directories and links of a ReadWriteOnce volume',
    why: 'This is how a non-root workload gets at the data on its disk.',
    covers: (one) => hasMode(one, 'ReadWriteOnce'),
    reown: true,
  },
  {
    id: 'ownership/single-pod-volume-gets-the-group',
    title: 'Under the default policy, fsGroup applies to a ReadWriteOncePod volume',
    why: 'A workload that moves to the stricter access mode must not lose the use of its volume.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/127817',
    knownBugs: [
      {
        platform: 'kubernetes',
        versions: '<1.32',
        in: 'kubelet',
        finding: 'fsgroup-not-applied: ReadWriteOnceWithFSType, persistent ReadWriteOncePod ext4',
        reference: 'https://github.com/kubernetes/kubernetes/issues/127817',
      },
    ],
    covers: (one) => hasMode(one, 'ReadWriteOncePod'),
    reown: true,
  },
  {
    id: 'ownership/shared-volume-keeps-its-group',
    title: 'Under the default policy, fsGroup leaves a ReadWriteMany or ReadOnlyMany volume alone',
    why: 'Re-owning a shared volume for one pod locks out the others that use it.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/66323',
    covers: () => true,
    reown: false,
  },
];

type Row = Rule & CheckInfo & { cases: Case[] };

const rows = rules.map((rule): Row => {
  const own = cases.filter((one) => rules.find(({ covers }) => covers(one)) === rule);
  return {
    ...rule,
    cases: own,
    fix: "Compare the CSIDriver's fsGroupPolicy and the volume's fsType and access modes with what the driver's makers ship.",
    needs: ['kubernetes', ...new Set(own.map(({ request }) => request.driver))],
    dependsOn: VOLUMES_WORK,
  };
});

interface Seen {
  declared: Declaration;
  before: Listing;
  after: Listing;
}

/** One workload lists many volumes, after seeding those that it is told to. */
async function listAll(
  { workloads }: Pick<Fixtures, 'workloads'>,
  volumes: Volume[],
  how: { seed?: boolean; readOnly?: boolean; fsGroup?: number },
): Promise<Map<Volume, Listing>> {
  if (volumes.length === 0) return new Map();
  const steps: Record<string, Step> = {};
  for (const { name, request } of volumes) {
    // A volume that ends with its workload cannot be seeded for the next: only its root is judged.
    if (how.seed && !request.block && !request.lifetime)
      steps[`seed ${name}`] = { op: 'seed', path: name, entries: SEED };
    steps[name] = { op: 'list', path: name };
  }
  const mounts = Object.fromEntries(volumes.map((volume) => [volume.name, { volume, readOnly: how.readOnly }]));
  const report = await workloads.run({ mounts, steps, fsGroup: how.fsGroup });
  for (const step of Object.keys(steps)) succeeded(report, step);
  return new Map(volumes.map((volume) => [volume, report.result(volume.name).entries ?? {}]));
}

type Listings = Record<'seeded' | 'read' | 'written', Map<Volume, Listing>>;

/** Three workloads: one without fsGroup, one with it that mounts read-only, and one that mounts to write. */
async function mountThrice(fixtures: Fixtures, volumes: Volume[], wanted: Case[], atOnce: boolean): Promise<Listings> {
  const mounted = (readOnly: boolean): Volume[] =>
    volumes.filter(({ request }) => wanted.some((one) => one.request === request && one.readOnly === readOnly));
  const seed = (): Promise<Map<Volume, Listing>> => listAll(fixtures, volumes, { seed: true });
  const withGroup = (readOnly: boolean): Promise<Map<Volume, Listing>> =>
    listAll(fixtures, mounted(readOnly), { readOnly, fsGroup: FS_GROUP });
  const [seeded, read, written] = atOnce
    ? await Promise.all([seed(), withGroup(true), withGroup(false)])
    : [await seed(), await withGroup(true), await withGroup(false)];
  return { seeded, read, written };
}

async function observe(fixtures: Fixtures, chosen: Row[]): Promise<(one: Case) => Promise<Seen>> {
  const { volumes } = fixtures;
  const wanted = chosen.flatMap((row) => row.cases);
  const creations = new Map<VolumeRequest, Promise<Volume>>();
  for (const { request } of wanted) creations.set(request, creations.get(request) ?? volumes.create(request));
  // Each workload gets a volume of its own where it ends with the workload, so those need not take turns.
  const mountAll = async (endsWithWorkload: boolean): Promise<Listings> => {
    const some = [...creations].filter(([{ lifetime }]) => Boolean(lifetime) === endsWithWorkload);
    // A volume that cannot be made is the trouble of its own cases only.
    const settled = await Promise.allSettled(some.map(([, creation]) => creation));
    const made = settled.flatMap((creation) => (creation.status === 'fulfilled' ? [creation.value] : []));
    return mountThrice(fixtures, made, wanted, endsWithWorkload);
  };
  const [persistent, shortLived] = await Promise.all([mountAll(false), mountAll(true)]);

  return async ({ request, readOnly }) => {
    const { seeded, read, written } = request.lifetime ? shortLived : persistent;
    const volume = await creations.get(request);
    const before = volume && seeded.get(volume);
    const after = volume && (readOnly ? read : written).get(volume);
    if (!before?.['.'] || !after) throw new Error('A volume of the table was not listed.');
    return { declared: await volumes.declared(volume), before, after };
  };
}

function isUnsupported(result: PromiseSettledResult<unknown> | undefined): boolean {
  return result?.status === 'rejected' && result.reason instanceof NoVerdict && result.reason.outcome === 'unsupported';
}

export const fsGroupTable = table(rows, observe, async (row, seen) => {
  const judged = row.cases.map(async (one) => {
    const { declared, before, after } = await seen(one);
    return judgeOwnership({ ...one, declared }, row.reown, before, after);
  });
  // A kind of volume that this release lacks must not hide what the others show.
  const settled = await Promise.allSettled(judged);
  const possible = judged.filter((_, index) => !isUnsupported(settled[index]));
  failOn((await Promise.all(possible.length > 0 ? possible : judged)).flat());
  if (row.cases.every(({ request }) => request.block)) return `The device did not get the group ${FS_GROUP}.`;
  const volumes = possible.length === 1 ? 'The volume' : `Each of ${possible.length} kinds of volume`;
  return row.reown ? `${volumes} got the group ${FS_GROUP} and its bits.` : `${volumes} kept its owners and modes.`;
});
