import { check, fail, failOn, succeeded, table, writeError } from '../../harness/sdk/index.ts';
import type { CheckInfo, Finding, Fixtures, Listing, Seed, Step, Volume } from '../../harness/sdk/index.ts';
import { VOLUMES_WORK } from '../attach/prerequisites.ts';
import { FS_GROUP, judgeOwnership, ownershipFinding, SEED, show, USER } from './reowning.ts';

/** Seeds each volume as root, in one workload, and lists it. */
export async function seed(
  { workloads }: Pick<Fixtures, 'workloads'>,
  seeds: Map<Volume, Seed>,
): Promise<(volume: Volume) => Listing> {
  const steps = [...seeds].flatMap(([{ name }, entries]): [string, Step][] => [
    [`seed ${name}`, { op: 'seed', path: name, entries }],
    [name, { op: 'list', path: name }],
  ]);
  const mounts = Object.fromEntries([...seeds.keys()].map((volume) => [volume.name, volume]));
  const report = await workloads.run({ mounts, steps: Object.fromEntries(steps) });
  for (const [step] of steps) succeeded(report, step);
  return ({ name }) => report.result(name).entries ?? {};
}

const common = {
  fix: "See that fsGroup applies to this volume at all, and that nothing changes the pod's fsGroupChangePolicy.",
  needs: ['kubernetes', 'csi'],
  dependsOn: VOLUMES_WORK,
} satisfies Partial<CheckInfo>;

interface RootRow extends CheckInfo {
  roots: { gid: number; mode: number }[];
  reown: boolean;
}

const rootRows: RootRow[] = [
  {
    ...common,
    id: 'ownership/on-root-mismatch-skips-a-matching-volume',
    title: 'With OnRootMismatch, a volume whose root is right is not walked',
    why: 'Walking millions of files at each start keeps a pod waiting for hours.',
    roots: [{ gid: FS_GROUP, mode: 0o2770 }],
    reown: false,
    onlyAPatchBreaks: 'The kubelet has no setting that overrides the policy of a pod.',
  },
  {
    ...common,
    id: 'ownership/on-root-mismatch-walks-any-other-volume',
    title: 'With OnRootMismatch, a volume is walked when its root has the wrong group, lacks a bit or is not setgid',
    why: 'A new or restored volume must still be handed over once.',
    roots: [
      { gid: 0, mode: 0o2770 },
      { gid: FS_GROUP, mode: 0o2750 },
      { gid: FS_GROUP, mode: 0o770 },
    ],
    reown: true,
  },
];

export const onRootMismatch = table(
  rootRows,
  async ({ volumes, workloads }, rows) => {
    const wanted = rows.flatMap((row) => row.roots.map((root) => ({ row, root })));
    const made = await Promise.all(wanted.map(async (one) => ({ ...one, volume: await volumes.create() })));
    const seeds = made.map(({ volume, root }): [Volume, Seed] => [
      volume,
      { '.': { type: 'directory', ...root }, ...SEED },
    ]);
    const before = await seed({ workloads }, new Map(seeds));

    const report = await workloads.run({
      mounts: Object.fromEntries(made.map(({ volume }) => [volume.name, volume])),
      steps: Object.fromEntries(made.map(({ volume: { name } }) => [name, { op: 'list', path: name }])),
      fsGroup: FS_GROUP,
      fsGroupChangePolicy: 'OnRootMismatch',
    });

    return Promise.all(
      made.map(async ({ row, volume }) => {
        const subject = { request: volume.request, declared: await volumes.declared(volume) };
        const after = succeeded(report, volume.name).entries ?? {};
        return { row, findings: judgeOwnership(subject, row.reown, before(volume), after) };
      }),
    );
  },
  (row, seen) => {
    failOn(seen.flatMap((one): Finding[] => (one.row === row ? one.findings : [])));
    return row.reown ? 'All three were walked.' : 'The files below the root kept their group.';
  },
);

export const subPath = check(
  {
    ...common,
    id: 'ownership/subpath-gets-the-group',
    title: 'fsGroup applies inside a subPath, and a subPath that is new can be written',
    why: 'Charts mount parts of one volume by subPath, and run without root.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/61283',
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();
    const seeded = (await seed({ workloads }, new Map([[volume, SEED]])))(volume);

    const report = await workloads.run({
      mounts: { old: { volume, subPath: 'tools' }, fresh: { volume, subPath: 'fresh' } },
      user: USER,
      fsGroup: FS_GROUP,
      steps: {
        old: { op: 'list', path: 'old' },
        fresh: { op: 'list', path: 'fresh' },
        write: { op: 'write', path: 'fresh/mine.txt', content: 'mine' },
      },
    });

    const subject = { request: volume.request, declared: await volumes.declared(volume) };
    const inside = Object.entries(seeded).filter(([path]) => path.startsWith('tools'));
    const before = Object.fromEntries(inside.map(([path, entry]) => [path.slice('tools/'.length) || '.', entry]));
    failOn(judgeOwnership(subject, true, before, succeeded(report, 'old').entries ?? {}));
    const error = writeError(report, 'write');
    const fresh = show(succeeded(report, 'fresh').entries ?? {});
    if (error !== undefined) fail(ownershipFinding(subject, true, { seen: `${error} in a new subPath: ${fresh}` }));
    return `The files in the subPath got the group, and user ${USER} wrote to a new one (${fresh}).`;
  },
);
