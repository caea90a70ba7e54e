import pLimit from 'p-limit';
import { Blocked, Failure, NoVerdict, skip, unsupported, writeError } from '../../harness/sdk/index.ts';
import type { Check, DriverProfile, Fixtures, Offer, VolumeRequest, WorkloadRequest } from '../../harness/sdk/index.ts';
import { read, requireData, write } from '../attach/data.ts';
import { FS_GROUP, USER } from '../ownership/reowning.ts';
import { KEEPS_DATA, MOUNTS } from './prerequisites.ts';
import type { Placed, Storage } from './storage.ts';

/** For each class of a cluster that others use: few enough that no node runs out of attachments. */
const CHECKS_AT_ONCE = 8;
const OUR_DRIVERS = ['witness-storage', 'witness-topology'] as const;

type Source = Pick<VolumeRequest, 'driver' | 'own'>;
type User = Pick<WorkloadRequest, 'user' | 'fsGroup'>;

export interface OfferedStorage extends Storage {
  offer: Offer;
  /** Whether its volumes are CSI volumes. */
  isCsi: boolean;
}

/** What the first volume of a class or plugin showed. Every check of the area starts from it. */
interface FirstVolume {
  source: Source;
  mounted: Promise<Placed & { offer: Offer; isCsi: boolean; user: User; error: string | undefined }>;
  keptItsData: Promise<string>;
  inTurn: <T>(work: () => Promise<T>) => Promise<T>;
}

/** `user` and `node` are those of the first volume's workload. Without them, the platform places a volume that binds late. */
function storageOf(
  { volumes, nodes, cluster }: Fixtures,
  source: Source,
  offer: Offer,
  user: User = {},
  node?: string,
): Storage {
  const access = offer.accessModes.includes('ReadWriteOnce') ? 'ReadWriteOnce' : 'ReadWriteMany';
  return {
    isOurs: source.own === undefined,
    async create(request) {
      const volume = await volumes.create({ access, ...request, ...source });
      // fsGroup applies to no device, and not to every access mode.
      const needsRoot = request?.block === true || (request?.access ?? access) !== access;
      const use = { ...(needsRoot && cluster.capabilities.disposable ? {} : user), mounts: { data: volume } };
      // Its claim is made with its pod.
      if (request?.lifetime === 'ephemeral' && !offer.lateBinding) return { volume, use };
      if (offer.lateBinding) return { volume, use: { ...use, node } };
      // With no node to choose from, the platform places the workload, and the diagnosis says why it cannot start.
      if (offer.nodes.length === 0) return { volume, use };
      const usable = await volumes.usableOn(volume);
      if (usable.length === 0) skip("a volume was made where none of the run's nodes can use it.");
      return {
        volume,
        use: { ...use, node: usable.includes(nodes.first) ? nodes.first : usable[0] },
      };
    },
    async otherNode({ volume, use }) {
      const other = (await volumes.usableOn(volume)).find((node) => node !== use.node);
      return other ?? unsupported(`of the run's nodes, only ${use.node} can use its volume.`);
    },
  };
}

function tryFirstVolume(fixtures: Fixtures, source: Source): FirstVolume {
  const { volumes, workloads, cluster } = fixtures;
  async function mount(): FirstVolume['mounted'] {
    // A cluster may admit no root. Whether others can write is for the ownership area to say.
    let user: User = workloads.hasFsGroup ? { user: USER, fsGroup: FS_GROUP } : {};
    const { volume, use } = await storageOf(fixtures, source, await volumes.offer(source)).create();
    let report = await workloads.run({ ...use, ...user, steps: { write } });
    if (user.user && writeError(report, 'write') !== undefined && cluster.capabilities.disposable) {
      user = {};
      report = await workloads.run({ ...use, node: report.node, steps: { write } });
    }
    const isCsi = (await volumes.declared(volume)).attaches !== undefined;
    // Read again: a driver that was still starting has registered by now.
    const offer = await volumes.offer(source);
    return {
      volume,
      use: { ...use, ...user, node: report.node },
      offer,
      isCsi,
      user,
      error: writeError(report, 'write'),
    };
  }
  const mounted = mount();
  const keptItsData = mounted.then(async ({ volume, use, error }) => {
    requireWritable(error);
    await volumes.released(volume);
    const report = await workloads.run({ ...use, steps: { read } });
    requireData(report.result('read'), 'for the next workload');
    return `read again by a new workload on ${report.node}.`;
  });
  // Only some checks ask for it.
  keptItsData.catch(() => {});
  return { source, mounted, keptItsData, inTurn: pLimit(cluster.capabilities.exclusive ? Infinity : CHECKS_AT_ONCE) };
}

function requireWritable(error: string | undefined): void {
  if (error !== undefined) skip(`nothing could be written to a new volume (${error}): see the ownership area.`);
}

const nameOf = (profile: DriverProfile): string => `seatrial-${profile}`;

async function defaultClass({ volumes, cluster }: Fixtures): Promise<string[]> {
  if (cluster.platform !== 'kubernetes') return [];
  try {
    return [(await volumes.offer({ driver: 'cluster-default' })).name];
  } catch (error) {
    if (error instanceof NoVerdict) return [];
    throw error;
  }
}

/** By name. Each first volume is made when a check first asks for it. */
async function allStorage(fixtures: Fixtures): Promise<Map<string, () => FirstVolume>> {
  const deployed = fixtures.deployment.drivers.flatMap(({ profiles }) => profiles);
  const ours = OUR_DRIVERS.filter((profile) => deployed.includes(profile));
  const sources: [string, Source][] = [
    ...[...fixtures.ownStorage, ...(await defaultClass(fixtures))].map((own): [string, Source] => [own, { own }]),
    ...ours.map((driver): [string, Source] => [nameOf(driver), { driver }]),
  ];
  return new Map(
    sources.map(([name, source]) => {
      let first: FirstVolume | undefined;
      return [name, () => (first ??= tryFirstVolume(fixtures, source))];
    }),
  );
}

/** Judges the user's classes or plugins, the default class, and those of seatrial's drivers that are named. */
export function onEachFirstVolume(
  judge: (first: FirstVolume, fixtures: Fixtures) => Promise<string>,
  ours: DriverProfile[] = ['witness-storage'],
): Check['run'] {
  return async (fixtures) => {
    const all = await fixtures.once(allStorage);
    const others = OUR_DRIVERS.filter((one) => !ours.includes(one)).map(nameOf);
    const names = [...all.keys()].filter((name) => !others.includes(name));
    if (names.length === 0) {
      const [key, more] =
        fixtures.cluster.platform === 'nomad'
          ? ['csiPlugins', '']
          : ['storageClasses', ', and the cluster has no default class that makes volumes'];
      unsupported(`The target names no ${key}${more}.`);
    }
    return fixtures.parts(names, async (name) => judge(all.get(name)?.() ?? skip('it is unknown.'), fixtures));
  };
}

/** One cause is reported once: by the check of that id, if it is part of the run. Another class goes on regardless. */
export async function after<T>({ selected }: Fixtures, id: string, step: Promise<T>): Promise<T> {
  try {
    return await step;
  } catch (error) {
    throw error instanceof Failure && selected(id) ? new Blocked([id]) : error;
  }
}

/** Tries a promise on each class or plugin whose first volume could be mounted and written. */
export function onEachStorage(
  promise: (fixtures: Fixtures, storage: OfferedStorage) => Promise<string>,
  ours?: DriverProfile[],
): Check['run'] {
  return onEachFirstVolume(async ({ source, mounted, keptItsData, inTurn }, outer) => {
    // The first two checks leave this driver out, and so report nothing of it.
    const isReported = source.driver !== 'witness-topology';
    const { offer, isCsi, user, use, error } = await (isReported ? after(outer, MOUNTS, mounted) : mounted);
    requireWritable(error);
    try {
      return await inTurn(() => promise(outer, { ...storageOf(outer, source, offer, user, use.node), offer, isCsi }));
    } catch (thrown) {
      if (thrown instanceof Failure && isReported && outer.selected(KEEPS_DATA))
        await after(outer, KEEPS_DATA, keptItsData);
      throw thrown;
    }
  }, ours);
}
