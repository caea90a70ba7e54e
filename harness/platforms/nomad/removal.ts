import { z } from 'zod';
import type { Leftover } from '../../sdk/cluster-context.ts';
import { succeeded } from '../../sdk/probe.ts';
import { Scope } from '../../sdk/scope.ts';
import { endDrain } from './drain.ts';
import { clientSchema, listOf, RUN_META } from './objects.ts';
import { leaseJobSchema, runOf } from './runs.ts';
import { debugError } from '../../process/debug-log.ts';
import { messageOf } from '../../process/errors.ts';
import type { Api } from './api.ts';
import { Job } from './job.ts';
import { findLease, takeOver, type RunLease } from './lease.ts';
import { isPluginJob } from './plugin-job.ts';
import { requireInService, type NomadCluster } from './cluster.ts';
import { isSnapshotRecord, removeRecordedSnapshot } from './snapshots.ts';
import { deleteWhenUnclaimed } from './volumes.ts';
import { NomadWorkload } from './workload.ts';

const stubSchema = z.object({ ID: z.string().optional(), AccessorID: z.string().optional(), Name: z.string() });

const LISTS = {
  job: (prefix) => ['jobs', { prefix }],
  volume: (prefix) => ['volumes', { type: 'csi', prefix }],
  // For these two, Nomad's `prefix` is one of the id.
  'host volume': () => ['volumes', { type: 'host' }],
  token: () => ['acl/tokens', {}],
  policy: (prefix) => ['acl/policies', { prefix }],
  namespace: (prefix) => ['namespaces', { prefix }],
} satisfies Record<string, (prefix: string) => [path: string, query: Record<string, string>]>;
type Kind = keyof typeof LISTS;

/** The objects whose names begin with the prefix. */
async function named(api: Api, kind: Kind, prefix: string): Promise<{ id: string; name: string }[]> {
  const [path, query] = LISTS[kind](prefix);
  return (await api.read(path, listOf(stubSchema), query))
    .filter(({ Name }) => Name.startsWith(prefix))
    .map(({ ID, AccessorID, Name }) => ({ id: ID ?? AccessorID ?? Name, name: Name }));
}

/** Has the probe remove the directory in which the run's drivers kept their state. */
async function removeState(cluster: NomadCluster, run: string, node: string): Promise<void> {
  await requireInService(cluster, [node]);
  // An earlier run may have had another sharedDirectory.
  const nodeDirectory = (await findLease(cluster.api, run))?.Meta?.directory;
  if (nodeDirectory === undefined) throw new Error(`The job ${run}, which said where it is, has been deleted.`);
  const scope = new Scope();
  const steps = { remove: { op: 'remove', path: `node/${run}` } } as const;
  const job = { node, volumes: {}, nodeDirectory, hostUsers: true, steps, user: 0 };
  try {
    succeeded(await (await NomadWorkload.submit(cluster, scope, job, [])).finish(), 'remove');
  } finally {
    await scope.close();
  }
}

/** One run's removal. No failure ends it: each becomes a leftover. */
class Removal {
  readonly left: Leftover[] = [];
  readonly #cluster: NomadCluster;
  readonly #run: string;

  constructor(cluster: NomadCluster, run: string) {
    this.#cluster = cluster;
    this.#run = run;
  }

  async attempt<T>(object: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      debugError(`removing ${object}`, error);
      this.left.push({ object, reason: messageOf(error) });
      return undefined;
    }
  }

  /** Returns whether all of them are gone. */
  async each(kind: Kind, remove: (id: string) => Promise<void>, only?: (id: string) => boolean): Promise<boolean> {
    const before = this.left.length;
    const prefix = `${this.#run}-`;
    const found = await this.attempt(`Any ${kind} named ${prefix}*`, () => named(this.#cluster.api, kind, prefix));
    const chosen = (found ?? []).filter(({ id }) => only?.(id) ?? true);
    await Promise.all(chosen.map(({ id, name }) => this.attempt(`The ${kind} ${name}`, () => remove(id))));
    return this.left.length === before;
  }

  async storage(): Promise<void> {
    const { api } = this.#cluster;
    const isPlugin = (id: string): boolean => isPluginJob(this.#run, id);
    const withState = new Set<string>();
    const isWorkload = (id: string): boolean => !isPlugin(id) && !isSnapshotRecord(id);
    await this.each('job', (id) => new Job(api, id).remove(), isWorkload);
    const snapshotsAreGone = await this.each(
      'job',
      (id) => removeRecordedSnapshot(this.#cluster, id),
      isSnapshotRecord,
    );
    const volumesAreGone = await this.each('volume', (id) => deleteWhenUnclaimed(api, id));
    await this.each('host volume', (id) => api.remove(`volume/host/${id}`));
    async function removePlugin(id: string): Promise<void> {
      if (!volumesAreGone || !snapshotsAreGone) {
        throw new Error('It was left running, since only it can delete the volumes or snapshots that are left.');
      }
      const job = new Job(api, id);
      const started = (await job.allocations()).filter(({ TaskStates }) =>
        Object.values(TaskStates).some(({ StartedAt }) => StartedAt),
      );
      await job.remove();
      for (const { NodeName } of started) withState.add(NodeName);
    }
    await this.each('job', removePlugin, isPlugin);
    // In turn: the nodes may share the directory.
    for (const node of withState) {
      await this.attempt(`The directory ${this.#run} on ${node}`, () => removeState(this.#cluster, this.#run, node));
    }
  }

  /** A check that was interrupted leaves its client draining or ineligible. */
  async drains(): Promise<void> {
    const { api } = this.#cluster;
    await this.attempt(`Any drain by ${this.#run}`, async () => {
      for (const { ID, LastDrain, SchedulingEligibility } of await api.read('nodes', listOf(clientSchema))) {
        if (SchedulingEligibility === 'ineligible' && LastDrain?.Meta[RUN_META] === this.#run) await endDrain(api, ID);
      }
    });
  }

  async aclObjects(): Promise<void> {
    const { api } = this.#cluster;
    const rights = await this.attempt(`Any token, policy or namespace named ${this.#run}-*`, async () => {
      const held = await api.rights();
      if (held === 'limited' && (await findLease(api, this.#run))?.Meta?.acl !== undefined) {
        throw new Error('Only a management token can list and delete them, and NOMAD_TOKEN is not one.');
      }
      return held;
    });
    if (rights === 'management') {
      await this.each('token', (id) => api.remove(`acl/token/${id}`));
      await this.each('policy', (id) => api.remove(`acl/policy/${id}`));
    }
    if (rights === 'management' || rights === 'off')
      await this.each('namespace', (id) => api.remove(`namespace/${id}`));
  }
}

/** Removes all that has the run's name at its beginning, users before what they use. `lease` is for our own run. */
export async function removeRun(cluster: NomadCluster, run: string, lease?: RunLease): Promise<Leftover[]> {
  const removal = new Removal(cluster, run);
  await removal.drains();
  await removal.storage();
  await removal.aclObjects();
  await lease?.stopRenewing();
  const isLast = removal.left.length === 0;
  await removal.attempt(`The job ${run}`, async () => {
    if (isLast) return new Job(cluster.api, run).remove();
    if (await cluster.api.exists(`job/${run}`))
      throw new Error('It runs nothing, and tells the next run what to remove.');
  });
  // Jobs are listed twice.
  return [...new Map(removal.left.map((leftover) => [leftover.object, leftover])).values()];
}

/** Removes what killed runs left in the namespace, and touches no run that lives. Our own lease must be taken. */
export async function removeAbandonedRuns(cluster: NomadCluster): Promise<Leftover[]> {
  const { api, prefix } = cluster;
  const now = (await api.read(`job/${prefix}`, leaseJobSchema)).SubmitTime;
  // A token that may not list a kind has no part in removing it either.
  const lists = (['job', 'volume', 'host volume'] as const).map((kind) =>
    named(api, kind, 'seatrial-st').catch((error: unknown) => {
      debugError(`looking for any ${kind} of an earlier run`, error);
      return [];
    }),
  );
  const runs = new Set((await Promise.all(lists)).flat().flatMap(({ name }) => runOf(name) ?? []));
  runs.delete(prefix);
  const left = [...runs].map(async (run) => ((await takeOver(api, run, now)) ? removeRun(cluster, run) : []));
  return (await Promise.all(left)).flat();
}
