import { z } from 'zod';
import type { Scope } from '../../sdk/scope.ts';
import { parsed, type Api } from './api.ts';
import { allocationSchema, listOf, pluginPath, pluginSchema, type Allocation, type Plugin } from './objects.ts';
import { isDenial, isNotFound, type Request } from './request.ts';

/** Only this much of the user's job is kept as evidence: the rest of it often holds credentials. */
const taskSchema = z.object({
  Name: z.string(),
  Driver: z.string(),
  Config: z.object({ image: z.unknown(), privileged: z.unknown(), userns_mode: z.unknown() }).partial().nullish(),
  CSIPluginConfig: z.object({ ID: z.string(), Type: z.string(), MountDir: z.string().optional() }).nullish(),
});
const jobSchema = z.object({ TaskGroups: listOf(z.object({ Name: z.string(), Tasks: listOf(taskSchema) })) });
const stubSchema = allocationSchema.and(
  z.object({ TaskGroup: z.string(), NodeID: z.string(), CreateIndex: z.number() }),
);

/** A task that provides a plugin, in the newest allocation of its group on one client. */
export interface PluginTask {
  job: string;
  namespace: string;
  spec: z.infer<typeof taskSchema>;
  allocation: Allocation & { NodeID: string };
}

export function provides({ spec }: PluginTask, type: 'controller' | 'node'): boolean {
  return [type, 'monolith'].includes(spec.CSIPluginConfig?.Type ?? '');
}

/** Undefined if it is gone, or in a namespace that the token may not read. */
async function readable<T>(api: Api, path: string, namespace: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const request: Request = { method: 'GET', path, query: { namespace } };
  const answer = await api.send(request);
  return isNotFound(answer) || isDenial(answer) ? undefined : parsed(request, answer, schema);
}

async function tasksOfJob(api: Api, plugin: string, namespace: string, job: string): Promise<PluginTask[]> {
  const path = `job/${encodeURIComponent(job)}`;
  const [spec, all = []] = await Promise.all([
    readable(api, path, namespace, jobSchema),
    readable(api, `${path}/allocations`, namespace, listOf(stubSchema)),
  ]);
  const oldestFirst = all.toSorted((one, other) => one.CreateIndex - other.CreateIndex);
  const newest = new Map(oldestFirst.map((one) => [`${one.TaskGroup} ${one.NodeID}`, one]));
  return [...newest.values()]
    .filter(({ DesiredStatus }) => DesiredStatus === 'run')
    .flatMap((allocation) =>
      (spec?.TaskGroups.find(({ Name }) => Name === allocation.TaskGroup)?.Tasks ?? [])
        .filter(({ CSIPluginConfig }) => CSIPluginConfig?.ID === plugin)
        .map((task) => ({ job, namespace, spec: task, allocation })),
    );
}

/** The tasks that should provide the plugin now, whether or not they ever started. */
export async function tasksOf(api: Api, id: string, plugin: Plugin): Promise<PluginTask[]> {
  const declared = [plugin.ControllerJobs, plugin.NodeJobs].flatMap(Object.entries<Record<string, unknown>>);
  const jobs = [
    ...declared.flatMap(([Namespace, named]) => Object.keys(named).map((JobID) => ({ Namespace, JobID }))),
    ...plugin.Allocations,
  ];
  const distinct = new Map(jobs.map((job) => [`${job.Namespace}/${job.JobID}`, job]));
  const tasks = [...distinct.values()].map(({ Namespace, JobID }) => tasksOfJob(api, id, Namespace, JobID));
  return (await Promise.all(tasks)).flat();
}

/** The end of what the task wrote to stderr and to stdout. Empty where Nomad does not give it. */
export async function logOf(api: Api, { allocation, namespace, spec }: PluginTask): Promise<string> {
  const parts = ['stdout', 'stderr'].map(async (type) => {
    const query = { namespace, task: spec.Name, type, plain: 'true', origin: 'end', offset: '20000' };
    const { status, text } = await api.send({ method: 'GET', path: `client/fs/logs/${allocation.ID}`, query });
    return status === 200 ? text.trimEnd() : '';
  });
  return (await Promise.all(parts)).join('\n').trim();
}

/** The plugin's controllers, and its node tasks on `nodes`: their state, events and logs. */
export function keepPluginEvidence(api: Api, scope: Scope, id: string, nodes: string[]): void {
  const file = `plugin-${encodeURIComponent(id)}`;
  async function tasks(): Promise<PluginTask[]> {
    const plugin = await api.find(pluginPath(id), pluginSchema);
    const all = plugin ? await tasksOf(api, id, plugin) : [];
    return all.filter((task) => provides(task, 'controller') || nodes.includes(task.allocation.NodeName));
  }
  scope.attach(`${file}.json`, () => api.dump(pluginPath(id)));
  scope.attach(`${file}-tasks.json`, tasks);
  scope.attach(`${file}.log`, async () => {
    const logs = (await tasks()).map(async (task) => {
      const { ID, NodeName } = task.allocation;
      return `--- ${task.spec.Name} of ${task.job}, ${ID} on ${NodeName}\n${await logOf(api, task)}\n`;
    });
    return (await Promise.all(logs)).join('');
  });
}
