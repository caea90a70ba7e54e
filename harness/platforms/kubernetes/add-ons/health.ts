import { isSteady, judgeTogether, late, whileStarting, type WorkloadState } from '../../workload-state.ts';
import { isReady, timeOf, whyNoPods, whyPodCannotStart, type Surroundings } from '../diagnosis/workload-start.ts';
import type { ObjectOf } from '../objects.ts';

type Pod = ObjectOf<'Pod'>;

/** What the objects that run pods have in common. */
export interface Controller {
  kind?: string;
  metadata?: Pod['metadata'];
  spec?: { replicas?: number; suspend?: boolean; template?: { spec?: Pod['spec'] } };
  status?: {
    observedGeneration?: number;
    desiredNumberScheduled?: number;
    currentNumberScheduled?: number;
    completionTime?: string;
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}

export const CONTROLLER_KINDS = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'];

/** Some namespaces of a cluster at one moment. */
export interface Snapshot extends Pick<Surroundings, 'events' | 'now'> {
  controllers: Controller[];
  pods: Pod[];
  /** Only those with a machine. A DaemonSet also makes pods for the Nodes that checks make up. */
  nodes: ObjectOf<'Node'>[];
  /** Each `Kind namespace/name` that a pod was said to lack, and that is there by now. */
  present?: string[];
}

export interface PodsState extends WorkloadState {
  /** That of its pods. */
  spec: Pod['spec'];
}

type Verdict = Pick<WorkloadState, 'problem' | 'instance' | 'upAt' | 'remark'>;
type Around = Snapshot & Surroundings;

const createdAt = ({ metadata }: Controller | Pod): number => timeOf(metadata?.creationTimestamp);
const ownerOf = ({ metadata }: Controller | Pod): { kind?: string; uid?: string } =>
  metadata?.ownerReferences?.find(({ controller }) => controller) ?? {};
const hasCondition = ({ status }: Controller, type: string): boolean =>
  status?.conditions?.some((one) => one.type === type && one.status === 'True') ?? false;

function isOnAMachine({ spec }: Pod, { nodes }: Snapshot): boolean {
  const [term] = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const node = spec?.nodeName ?? term?.matchFields?.find(({ operator }) => operator === 'In')?.values?.[0];
  return node === undefined || nodes.some(({ metadata }) => metadata?.name === node);
}

/** The kubelet and the controllers try again with a back-off, so their last word may be out of date. */
function unlessMended(verdict: Verdict, namespace: string | undefined, { present = [] }: Snapshot): Verdict {
  const { kind, name } = verdict.problem?.lacks ?? {};
  if (!present.includes(`${kind} ${namespace}/${name}`)) return verdict;
  return { ...verdict, problem: late('is starting', `The ${kind} ${name} is there by now.`), upAt: Infinity };
}

function judgeReadyPod({ status }: Pod, now: number): Verdict {
  const young = status?.containerStatuses?.find(({ state, lastState }) => {
    const { startedAt, finishedAt } = lastState?.terminated ?? {};
    const previousMs = timeOf(startedAt) && timeOf(finishedAt) - timeOf(startedAt);
    return !state?.running || !isSteady(now - timeOf(state.running.startedAt), previousMs);
  });
  return {
    problem: young && late('has only just started', `${young.name} has restarted ${young.restartCount} times`),
    upAt: timeOf(status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime),
  };
}

function judgePod(pod: Pod, around: Around, earlierFailures = 0): Verdict {
  const { metadata, status } = pod;
  const instance = metadata?.name;
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  if (status?.phase === 'Succeeded')
    return { upAt: Math.max(0, ...statuses.map(({ state }) => timeOf(state?.terminated?.finishedAt))) };
  const problem = whyPodCannotStart(pod, around, earlierFailures);
  if (!problem) return { instance, ...judgeReadyPod(pod, around.now) };
  if (problem.kind !== 'late') return unlessMended({ instance, problem, upAt: 0 }, metadata?.namespace, around);
  // A pull takes as long as it takes.
  const hasNoWarning = !around.events.some(({ involvedObject }) => involvedObject.uid === metadata?.uid);
  const isPulling = pod.spec?.nodeName && hasNoWarning && statuses.every(({ state }) => !state?.running);
  const since = Math.max(createdAt(pod), ...statuses.map(({ state }) => timeOf(state?.running?.startedAt)));
  return { instance, problem, upAt: isPulling ? Infinity : whileStarting(since, around.now) };
}

function worstOf(verdicts: Verdict[]): Verdict {
  const troubled = verdicts.filter(({ problem }) => problem);
  const worst =
    troubled.find(({ problem }) => problem?.certain) ??
    troubled.find(({ problem }) => problem?.kind !== 'late') ??
    troubled[0];
  return { ...worst, upAt: Math.max(0, ...verdicts.map(({ upAt }) => upAt)) };
}

function lackOfPods(controller: Controller, makers: Controller[], around: Around): Verdict {
  const problem = whyNoPods(makers, around);
  if (problem) return unlessMended({ problem, upAt: 0 }, controller.metadata?.namespace, around);
  const upAt = whileStarting(createdAt(controller), around.now);
  return { problem: late('has too few pods', 'Its controller has not said why.'), upAt };
}

function judgeJob(job: Controller, pods: Pod[], around: Around): Verdict {
  if (hasCondition(job, 'Complete')) return { upAt: timeOf(job.status?.completionTime) };
  if (job.spec?.suspend) return { upAt: 0, remark: 'is suspended' };
  const [newest, ...older] = pods.toSorted((one, other) => createdAt(other) - createdAt(one));
  const failures = older.filter(({ status }) => status?.phase === 'Failed').length;
  const verdict = newest ? judgePod(newest, around, failures) : lackOfPods(job, [job], around);
  const failed = job.status?.conditions?.find(({ type, status }) => type === 'Failed' && status === 'True');
  if (failed) {
    const seen = `${failed.reason}: ${failed.message}`;
    const cause = verdict.problem?.kind === 'late' ? undefined : verdict.problem;
    const problem = { ...(cause ?? { kind: 'crash', key: 'failed', says: 'has failed', seen }), certain: true };
    return { instance: verdict.instance, problem, upAt: 0 };
  }
  if (!newest || (verdict.problem && !isReady(newest))) return verdict;
  const upAt = whileStarting(createdAt(newest), around.now);
  return { instance: verdict.instance, problem: late('has not ended', `${verdict.instance} is running`), upAt };
}

/** More replicas than nodes, with a rule that keeps them apart, say nothing of the release. */
function hasNoRoom({ status }: Pod): boolean {
  const { message = '' } = status?.conditions?.find(({ reason }) => reason === 'Unschedulable') ?? {};
  return /anti-affinity|topology spread|free ports|Insufficient/.test(message);
}

function judgeController(controller: Controller, around: Around): Verdict {
  const { kind, metadata, spec, status } = controller;
  const makers = [controller, ...around.controllers.filter((one) => ownerOf(one).uid === metadata?.uid)];
  const made = around.pods.filter((pod) => makers.some((maker) => ownerOf(pod).uid === maker.metadata?.uid));
  if (kind === 'Job') return judgeJob(controller, made, around);
  // The controller replaces a pod that has ended.
  const pods = made.filter(
    (pod) => !pod.metadata?.deletionTimestamp && !/Failed|Succeeded/.test(pod.status?.phase ?? ''),
  );
  const spare = kind !== 'DaemonSet' && pods.some(isReady) ? pods.filter(hasNoRoom) : [];
  const verdict = worstOf(
    pods.filter((pod) => !spare.includes(pod) && isOnAMachine(pod, around)).map((pod) => judgePod(pod, around)),
  );
  if (verdict.problem) return verdict;
  if (spare.length > 0) return { ...verdict, remark: 'has more replicas than this cluster has room for' };
  const [wanted = 0, there = 0] =
    kind === 'DaemonSet'
      ? [status?.desiredNumberScheduled, status?.currentNumberScheduled]
      : [spec?.replicas, pods.length];
  const isSeen = (status?.observedGeneration ?? 0) >= (metadata?.generation ?? 0);
  if (!isSeen || there < wanted || hasCondition(controller, 'ReplicaFailure'))
    return lackOfPods(controller, makers, around);
  return kind === 'DaemonSet' && wanted === 0 ? { ...verdict, remark: 'runs on no node' } : verdict;
}

/** Each controller that no other one runs, and each pod that none runs, such as a static pod. A CronJob's Jobs are left out. */
export function judgeWorkloads(snapshot: Snapshot): PodsState[] {
  const standsAlone = (object: Controller | Pod): boolean =>
    !object.metadata?.deletionTimestamp && ![...CONTROLLER_KINDS, 'CronJob'].includes(ownerOf(object).kind ?? '');
  const workloads = [
    ...snapshot.controllers.filter(standsAlone).map((controller) => ({
      object: controller,
      spec: controller.spec?.template?.spec,
      judge: (around: Around) => judgeController(controller, around),
    })),
    ...snapshot.pods
      .filter((pod) => standsAlone(pod) && isOnAMachine(pod, snapshot))
      .map((pod) => ({ object: pod, spec: pod.spec, judge: (around: Around) => judgePod(pod, around) })),
  ];
  return judgeTogether(workloads, ({ object: { kind = '', metadata }, spec, judge }, settledAt) => ({
    kind,
    namespace: metadata?.namespace ?? '',
    name: metadata?.name ?? '',
    spec,
    ...judge({ ...snapshot, settledAt }),
  }));
}
