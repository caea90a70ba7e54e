import { z } from 'zod';
import { limitMs } from '../../process/timeouts.ts';
import type { WorkloadName } from '../../sdk/add-ons.ts';
import { isHostLimit } from '../host-limits.ts';
import { pullFailure, type StartProblem } from '../kubernetes/diagnosis/workload-start.ts';
import { isSteady, judgeTogether, late, whileStarting, type WorkloadState } from '../workload-state.ts';
import { parsed } from './api.ts';
import { listOf } from './objects.ts';
import type { Answer, Request } from './request.ts';

/** Nomad's times are nanoseconds. */
const time = z.number().transform((nanoseconds) => nanoseconds / 1e6);
const counts = z.record(z.string(), z.number()).nullish();

const taskSchema = z.object({
  Name: z.string(),
  Config: z.object({ image: z.unknown().optional() }).nullish(),
  Lifecycle: z.object({ Hook: z.string() }).nullish(),
  CSIPluginConfig: z.object({ ID: z.string() }).nullish(),
});
const jobSchema = z.object({
  Type: z.string(),
  Version: z.number(),
  SubmitTime: time,
  Periodic: z.unknown().optional(),
  ParameterizedJob: z.unknown().optional(),
  TaskGroups: listOf(z.object({ Name: z.string(), Count: z.number(), Tasks: listOf(taskSchema) })),
});
const taskStateSchema = z.object({
  State: z.string(),
  Failed: z.boolean(),
  Events: listOf(z.object({ Type: z.string(), Time: time, DisplayMessage: z.string() })),
});
const allocationSchema = z.object({
  ID: z.string(),
  Name: z.string(),
  TaskGroup: z.string(),
  NodeID: z.string(),
  JobVersion: z.number(),
  CreateTime: time,
  ClientStatus: z.string(),
  FollowupEvalID: z.string().nullish(),
  TaskStates: z.record(z.string(), taskStateSchema).nullish(),
});
const evaluationSchema = z.object({
  Status: z.string(),
  ModifyIndex: z.number(),
  FailedTGAllocs: z
    .record(
      z.string(),
      z.object({ NodesEvaluated: z.number(), ConstraintFiltered: counts, DimensionExhausted: counts }),
    )
    .nullish(),
});

type Allocation = z.infer<typeof allocationSchema>;
type TaskEvent = z.infer<typeof taskStateSchema>['Events'][number];
type Verdict = Pick<WorkloadState, 'problem' | 'instance' | 'upAt' | 'remark'>;

/** All that Nomad shows of one job. */
export interface SeenJob extends WorkloadName {
  job: z.infer<typeof jobSchema>;
  allocations: Allocation[];
  evaluations: z.infer<typeof evaluationSchema>[];
}

export interface JobState extends WorkloadState {
  /** The ids of the CSI plugins that it runs. */
  plugins: string[];
}

interface Around {
  now: number;
  settledAt: number;
}

/** By default, Nomad gives an allocation up at its third failure. */
const FAILURES_THAT_MAKE_A_LOOP = 3;
const NOT_STARTED = ['Driver Failure', 'Failed Validation', 'Setup Failure', 'Failed Artifact Download'];

const lastOf = (events: TaskEvent[], ...types: string[]): TaskEvent | undefined =>
  events.findLast(({ Type }) => types.includes(Type));

function pullProblem(image: string, seen: string, attempts: number): StartProblem {
  const about = { key: `image ${image}`, seen, says: `cannot pull the image ${image}` };
  const { kind, certain } = pullFailure(seen, attempts);
  if (kind !== 'registry')
    return { ...about, kind, certain, fix: "Correct the image's name, publish it, or give the task `auth`." };
  const latest = /:latest$|^[^:]*$/.test(image.split('/').at(-1) ?? '') ? ', under a tag other than `latest`' : '';
  const says = `needs the image ${image}, which its node reaches no registry for`;
  return { ...about, kind, certain, says, fix: `Put the image on the nodes with the target's \`images\`${latest}.` };
}

/** `attempts` is the allocation, after those that it has replaced. */
function judgeTask(seen: SeenJob, task: z.infer<typeof taskSchema>, attempts: Allocation[], around: Around): Verdict {
  const { Name: name, Config, CSIPluginConfig } = task;
  const allocation = attempts.at(-1);
  const { State, Failed, Events: events = [] } = allocation?.TaskStates?.[name] ?? {};
  const starting = (says: string): Verdict => ({
    problem: late(`has a task, ${name}, that ${says}`, events.at(-1)?.DisplayMessage ?? 'It has reported nothing.'),
    upAt: events.at(-1)?.Type === 'Driver' ? Infinity : whileStarting(allocation?.CreateTime ?? 0, around.now),
  });
  if (State === 'dead' && !Failed)
    return { upAt: allocation?.ClientStatus === 'failed' ? 0 : (events.at(-1)?.Time ?? 0) };
  if (State === 'running') {
    const [previous, start] = [-2, -1].map((at) => events.filter(({ Type }) => Type === 'Started').at(at)?.Time);
    const upAt = start ?? 0;
    if (seen.job.Type.endsWith('batch')) return starting('has not ended');
    // Nomad keeps only the last ten events.
    if (CSIPluginConfig && start && !lastOf(events, 'Plugin became healthy'))
      return starting('is not yet a healthy plugin');
    const previousMs = previous === undefined ? 0 : (lastOf(events, 'Terminated')?.Time ?? previous) - previous;
    return isSteady(around.now - upAt, previousMs) ? { upAt } : { ...starting('has only just started'), upAt };
  }
  const isFailure = ({ Type }: TaskEvent): boolean => Type === 'Terminated' || NOT_STARTED.includes(Type);
  const failure = events.findLast(isFailure) ?? (Failed ? events.at(-1) : undefined);
  if (!failure) return starting('has not started');
  const failures = attempts.flatMap(({ TaskStates }) => TaskStates?.[name]?.Events.filter(isFailure) ?? []).length;
  const said = `${failure.Type}: ${failure.DisplayMessage}`;
  if (/Failed to pull/i.test(said)) return { problem: pullProblem(String(Config?.image), said, failures), upAt: 0 };
  const hasRun = failure.Type === 'Terminated';
  const triedAt = (hasRun ? lastOf(events, 'Started')?.Time : undefined) ?? failure.Time;
  const outlasts = triedAt - Math.max(seen.job.SubmitTime, around.settledAt) >= limitMs('settling');
  // Nomad replaces no allocation of a system job.
  const isFinal = allocation?.ClientStatus === 'failed' && seen.job.Type.startsWith('sys');
  const isGivenUp = allocation?.ClientStatus === 'failed' && !allocation.FollowupEvalID;
  const isOver = isFinal || (isGivenUp && around.now - failure.Time >= limitMs('nomadReport'));
  const isOfSpec = /privileged|volumes are not enabled|Failed Validation|failed to (parse|decode)/.test(said);
  const plugin = lastOf(events, 'Killing')?.DisplayMessage.match(/CSI plugin.*/)?.[0];
  const problem: StartProblem = {
    kind: isHostLimit(said) ? 'host' : hasRun ? 'crash' : 'container',
    key: `task ${name} ${hasRun ? 'exits' : 'is not started'}`,
    says: `has a task, ${name}, that ${hasRun ? 'keeps exiting' : 'cannot be started'}`,
    seen: `It failed ${failures > 1 ? `${failures} times, last` : 'once,'} with ${said}${plugin ? `. ${plugin}` : ''}`,
    certain: !isHostLimit(said) && (isOver || isOfSpec || (failures >= FAILURES_THAT_MAKE_A_LOOP && outlasts)),
    container: name,
  };
  return { problem, upAt: 0 };
}

function judgePlacement({ job, evaluations }: SeenJob, group: string, { now, settledAt }: Around): Verdict {
  const failed = evaluations.toSorted((one, other) => one.ModifyIndex - other.ModifyIndex);
  const metrics = failed.map(({ FailedTGAllocs }) => FailedTGAllocs?.[group]).findLast(Boolean);
  const says = `has a group, ${group}, that is not placed`;
  const exhausted = Object.keys(metrics?.DimensionExhausted ?? {}).join(', ');
  if (exhausted) return { problem: { ...late(says, `No node has enough ${exhausted}.`), kind: 'host' }, upAt: 0 };
  const isEvaluated = evaluations.some(({ Status }) => Status === 'complete');
  // The scheduler says nothing of the nodes that a system job does not fit.
  if (!metrics && isEvaluated && job.Type.startsWith('sys')) return { upAt: 0, remark: 'runs on no node' };
  if (!metrics) return { problem: late(says, 'It is not evaluated yet.'), upAt: whileStarting(job.SubmitTime, now) };
  const reasons = Object.keys(metrics.ConstraintFiltered ?? {}).filter((one) => one !== 'computed class ineligible');
  const seen = reasons.join('; ') || 'No node is in its datacenters and its node pool.';
  const certain = now - Math.max(job.SubmitTime, settledAt) >= limitMs('settling');
  const fix = 'Correct the job, or give a client what it asks for with `agentConfig`.';
  return { problem: { kind: 'placement', key: `group ${group} is not placed`, says, seen, certain, fix }, upAt: 0 };
}

function judgeJob(seen: SeenJob, around: Around): Verdict {
  const { job } = seen;
  if (job.Periodic ?? job.ParameterizedJob) return { upAt: 0, remark: 'runs only when it is due or dispatched' };
  const allocations = seen.allocations
    .filter(({ JobVersion }) => JobVersion === job.Version)
    .toSorted((one, other) => one.CreateTime - other.CreateTime);
  const placeOf = ({ Name, NodeID }: Allocation): string => (job.Type.startsWith('sys') ? NodeID : Name);
  const verdicts = job.TaskGroups.filter(({ Count }) => Count > 0).flatMap(({ Name, Count, Tasks }): Verdict[] => {
    const ofGroup = allocations.filter(({ TaskGroup }) => TaskGroup === Name);
    const places = [...new Set(ofGroup.map(placeOf))];
    if (places.length === 0) return [judgePlacement(seen, Name, around)];
    const remark = places.length < Count ? 'has more allocations than this cluster has room for' : undefined;
    return places.flatMap((place) => {
      const attempts = ofGroup.filter((one) => placeOf(one) === place);
      return Tasks.filter(({ Lifecycle }) => Lifecycle?.Hook !== 'poststop').map((task) => ({
        ...judgeTask(seen, task, attempts, around),
        instance: attempts.at(-1)?.ID,
        remark,
      }));
    });
  });
  const troubled = verdicts.filter(({ problem }) => problem);
  // The tasks beside one that fails wait for it.
  const failing = troubled.filter(({ problem }) => problem?.kind !== 'late');
  const worst = failing.find(({ problem }) => problem?.certain) ?? failing[0];
  const upAt = Math.max(0, ...verdicts.map((verdict) => verdict.upAt));
  return worst ?? { ...(troubled[0] ?? verdicts.find(({ remark }) => remark)), upAt };
}

export function judgeJobs(jobs: SeenJob[], now: number): JobState[] {
  return judgeTogether(jobs, (seen, settledAt) => ({
    kind: seen.kind,
    namespace: seen.namespace,
    name: seen.name,
    plugins: seen.job.TaskGroups.flatMap(({ Tasks }) => Tasks.flatMap((task) => task.CSIPluginConfig?.ID ?? [])),
    ...judgeJob(seen, { now, settledAt }),
  }));
}

export function readJobs(nomad: { send(request: Request): Promise<Answer> }, jobs: WorkloadName[]): Promise<SeenJob[]> {
  return Promise.all(
    jobs.map(async (workload) => {
      const read = async <T>(below: string, schema: z.ZodType<T>): Promise<T> => {
        const path = `job/${encodeURIComponent(workload.name)}${below}`;
        const request: Request = { method: 'GET', path, query: { namespace: workload.namespace } };
        return parsed(request, await nomad.send(request), schema);
      };
      return {
        ...workload,
        job: await read('', jobSchema),
        // Before the allocations, so that a complete evaluation has all of its own among them.
        evaluations: await read('/evaluations', listOf(evaluationSchema)),
        allocations: await read('/allocations', listOf(allocationSchema)),
      };
    }),
  );
}
