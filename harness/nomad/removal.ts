import { posix } from 'node:path';
import { z } from 'zod';
import { inOrderOfUse } from '../checks/nodes.ts';
import { succeeded } from '../checks/probe.ts';
import { isAbandoned, thisProcess } from '../checks/run-owner.ts';
import { Scope } from '../checks/scope.ts';
import { listOf } from '../diagnosis/nomad-objects.ts';
import type { Api } from './api.ts';
import { dockerTask, Job } from './job.ts';
import { isPluginJob } from './plugin-job.ts';
import type { NomadSite } from './site.ts';
import { deleteWhenUnclaimed } from './volumes.ts';
import { NomadWorkload } from './workload.ts';

const RUN = /^seatrial-st[0-9a-f]{8}$/;

const stubSchema = z.object({ ID: z.string().optional(), AccessorID: z.string().optional(), Name: z.string() });
const markSchema = z.object({
  Meta: z.object({ owner: z.string().optional(), directory: z.string().optional() }).nullish(),
  SubmitTime: z.number(),
});

/** The ids of the listed objects whose names begin with the prefix. */
async function named(api: Api, prefix: string, path: string, query: Record<string, string> = {}): Promise<string[]> {
  const stubs = await api.read(path, listOf(stubSchema), query);
  return stubs
    .filter(({ Name }) => Name.startsWith(prefix))
    .map(({ ID, AccessorID, Name }) => ID ?? AccessorID ?? Name);
}

/** A job that has the run's name and runs nothing. It tells later runs whose objects these are. */
export function markRun({ api, prefix, connection, deployment }: NomadSite): Promise<void> {
  const Tasks = [dockerTask('mark', { image: deployment.images['probe'] ?? 'none' }, { logs: false })];
  const group = { node: inOrderOfUse(connection.nodes).first, Name: 'mark', Count: 0, Tasks };
  const Meta = { owner: thisProcess(), directory: posix.dirname(connection.sharedDirectory) };
  // Nomad collects a batch job that has nothing to do, and keeps a service until it is stopped.
  return new Job(api, prefix).submit({ Type: 'service', TaskGroups: [group], Meta });
}

/** The runs that were killed before they could clean up. Another that is still going on is left alone. */
export async function abandonedRuns(api: Api): Promise<string[]> {
  const abandoned = [];
  for (const run of (await named(api, 'seatrial-', 'jobs', { prefix: 'seatrial-' })).filter((id) => RUN.test(id))) {
    const mark = await api.find(`job/${run}`, markSchema);
    const owner = mark?.Meta?.owner;
    if (mark && owner !== undefined && isAbandoned(owner, new Date(mark.SubmitTime / 1e6))) abandoned.push(run);
  }
  return abandoned;
}

/** Has the probe remove the directory in which the run's drivers kept their state. */
async function removeState(site: NomadSite, run: string, node: string): Promise<void> {
  // An earlier run may have had another sharedDirectory.
  const nodeDirectory = (await site.api.read(`job/${run}`, markSchema)).Meta?.directory;
  const scope = new Scope();
  const steps = { remove: { op: 'remove', path: `node/${run}` } } as const;
  const job = { node, volumes: {}, nodeDirectory, steps, user: 0 };
  try {
    succeeded(await (await NomadWorkload.submit(site, scope, job, [])).finish(), 'remove');
  } finally {
    await scope.close();
  }
}

/** Removes all that has the run's name at its beginning, users before what they use. Returns what is left. */
export async function removeRun(site: NomadSite, run: string): Promise<string[]> {
  const { api } = site;
  const prefix = `${run}-`;
  const left: string[] = [];
  const note = (what: string) => (error: unknown) => void left.push(`${what}: ${String(error)}`);
  async function removeEach(
    kind: string,
    ids: string[] | Promise<string[]>,
    remove: (id: string) => Promise<unknown>,
  ): Promise<void> {
    const found = await Promise.resolve(ids).catch(note(`any ${kind}`));
    await Promise.all((found ?? []).map((id) => remove(id).catch(note(`the ${kind} ${id}`))));
  }
  const deleting = (path: string) => (id: string) => api.require({ method: 'DELETE', path: `${path}/${id}` });
  const jobs = async (plugins: boolean): Promise<string[]> =>
    (await named(api, prefix, 'jobs', { prefix })).filter((id) => isPluginJob(run, id) === plugins);
  const withState = new Set<string>();

  await removeEach('job', jobs(false), (id) => new Job(api, id).remove());
  await removeEach('volume', named(api, prefix, 'volumes', { type: 'csi', prefix }), (id) =>
    deleteWhenUnclaimed(api, id),
  );
  await removeEach('host volume', named(api, prefix, 'volumes', { type: 'host' }), deleting('volume/host'));
  // What is left can only be deleted while its plugin runs.
  if (left.length === 0) {
    await removeEach('job', jobs(true), async (id) => {
      const job = new Job(api, id);
      for (const { NodeName, TaskStates } of await job.allocations()) {
        if (Object.values(TaskStates).some(({ StartedAt }) => StartedAt)) withState.add(NodeName);
      }
      await job.remove();
    });
  }
  await removeEach("drivers' directory on", [...withState], (node) => removeState(site, run, node));
  // A token that cannot list these cannot have made them.
  const rights = await api.rights().catch(note('any token or policy'));
  if (rights === 'management') {
    await removeEach('token', named(api, prefix, 'acl/tokens'), deleting('acl/token'));
    await removeEach('policy', named(api, prefix, 'acl/policies', { prefix }), deleting('acl/policy'));
  }
  if (rights !== 'limited')
    await removeEach('namespace', named(api, prefix, 'namespaces', { prefix }), deleting('namespace'));
  if (left.length === 0) await removeEach('job', [run], (id) => new Job(api, id).remove());
  return left;
}
