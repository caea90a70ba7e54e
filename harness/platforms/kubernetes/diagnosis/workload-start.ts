import type * as k8s from '@kubernetes/client-node';
import { limitMs } from '../../../process/timeouts.ts';
import { isHostLimit } from '../../host-limits.ts';
import { tolerates } from '../node-selection.ts';
import type { ObjectOf } from '../objects.ts';
import { isPolicyRefusal } from '../pod-defaults.ts';

type Pod = k8s.V1Pod | ObjectOf<'Pod'>;
type Event = k8s.CoreV1Event | ObjectOf<'Event'>;
type Node = k8s.V1Node | ObjectOf<'Node'>;
type ContainerStatus = NonNullable<NonNullable<Pod['status']>['containerStatuses']>[number];
type Taint = Pick<k8s.V1Taint, 'key' | 'value' | 'effect'>;

/** What the cluster shows around a pod or a workload. Times are in milliseconds since the epoch. */
export interface Surroundings {
  /** At least the warnings of its namespace. */
  events: readonly Event[];
  nodes: readonly Node[];
  now: number;
  /** When the last thing that it may depend on came up. Infinity while one is still starting. Default: long ago. */
  settledAt?: number;
}

export interface StartProblem {
  /** `registry`: the node reaches no registry for the image. `host`: a limit of the machine. Neither is the workload's fault. */
  kind: 'image' | 'registry' | 'crash' | 'refused' | 'missing' | 'taint' | 'placement' | 'container' | 'host' | 'late';
  /** The same in every run. It names the image, container, object or taint. */
  key: string;
  /** Goes on from the name of the pod or workload: `cannot pull the image example/driver:rc1`. */
  says: string;
  /** The cluster's own words. */
  seen: string;
  /** More waiting would change nothing. With `lacks`, only once a direct read has confirmed that the object is absent. */
  certain: boolean;
  fix?: string;
  /** The container that it is about. Without one, none of them runs. */
  container?: string;
  /** Of a crash: whether its last lines are in the container's previous log, and not in the current one. */
  isPreviousLog?: boolean;
  /** In the namespace of the pod. */
  lacks?: { kind: 'Secret' | 'ConfigMap' | 'ServiceAccount'; name: string };
}

/** With the kubelet's back-off, the fourth exit comes half a minute after the first. */
const EXITS_THAT_MAKE_A_LOOP = 4;

export const timeOf = (time: Date | string | null | undefined): number => (time ? new Date(time).getTime() : 0);
const lastTimeOf = (event: Event): number =>
  timeOf(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime);

function eventsOf({ events }: Surroundings, uids: (string | undefined)[], reason: string): Event[] {
  return events
    .filter((event) => event.reason === reason && uids.includes(event.involvedObject.uid))
    .sort((one, other) => lastTimeOf(one) - lastTimeOf(other));
}

/** Whether trouble at `time` came too long after `since`, and after all else was up, to be a matter of who started first. */
function outlasts(time: number, since: Date | string | undefined, { settledAt = 0 }: Surroundings): boolean {
  return time - Math.max(timeOf(since), settledAt) >= limitMs('settling');
}

const NO_SUCH_IMAGE =
  /not found|NotFound|manifest unknown|name unknown|access denied|unauthorized|authorization failed|40[13] |no match for platform/i;
const NO_REGISTRY = /no such host|network is unreachable|connection refused/;
const NO_ANSWER = /server misbehaving|failure in name resolution|try again|no route to host|dial tcp.*i\/o timeout/i;

/** What a container runtime's words about a failed pull mean. A rate limit or a registry's own failure may pass. */
export function pullFailure(said: string, attempts: number): Pick<StartProblem, 'kind' | 'certain'> {
  if (NO_REGISTRY.test(said)) return { kind: 'registry', certain: true };
  if (NO_ANSWER.test(said)) return { kind: 'registry', certain: attempts > 1 };
  if (isHostLimit(said)) return { kind: 'host', certain: false };
  return NO_SUCH_IMAGE.test(said) ? { kind: 'image', certain: true } : { kind: 'late', certain: false };
}

function imageProblem(pod: Pod, status: ContainerStatus, around: Surroundings): StartProblem | undefined {
  const { reason = '', message = '' } = status.state?.waiting ?? {};
  if (!/^(ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName)$/.test(reason)) return undefined;
  const containers = [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])];
  const { image = status.image, imagePullPolicy } = containers.find(({ name }) => name === status.name) ?? {};
  // Before 1.32, a back-off does not repeat why the pull failed.
  const pulls = eventsOf(around, [pod.metadata?.uid], 'Failed').filter((event) =>
    event.message?.startsWith(`Failed to pull image "${image}"`),
  );
  const seen = `${reason}: ${pulls.at(-1)?.message ?? message}`;
  const about = { key: `image ${image}`, seen, container: status.name };
  if (reason === 'InvalidImageName') {
    const says = `names the image "${image}", which is no valid name`;
    return { ...about, kind: 'image', says, certain: true, fix: "Correct the image's name." };
  }
  const always = imagePullPolicy === 'Always' ? ', and give the container `imagePullPolicy: IfNotPresent`' : '';
  const load = `Put the image on the nodes with the target's \`images\`${always}.`;
  const needs = `needs the image ${image}, which its node`;
  if (reason === 'ErrImageNeverPull')
    return { ...about, kind: 'registry', says: `${needs} lacks and may not pull`, certain: true, fix: load };
  const attempts = pulls.reduce((sum, { count = 1 }) => sum + count, 0);
  const failure = { ...about, ...pullFailure(seen, attempts) };
  if (failure.kind === 'registry') return { ...failure, says: `${needs} reaches no registry for`, fix: load };
  const fix = "Correct the image's name, publish it, or give the pod a pull secret that may read it.";
  return { ...failure, says: `cannot pull the image ${image}`, ...(failure.certain && { fix }) };
}

/** The runtime's last words, if it cannot get the image of the pod's sandbox. Then no pod starts on that node. */
export function sandboxImageFailure({ metadata, status }: Pod, events: readonly Event[]): Event | undefined {
  const hasSandbox = status?.conditions?.some(
    (one) => one.type === 'PodReadyToStartContainers' && one.status === 'True',
  );
  if (hasSandbox || status?.phase !== 'Pending') return undefined;
  return events.findLast(
    ({ reason, involvedObject, message = '' }) =>
      reason === 'FailedCreatePodSandBox' &&
      involvedObject.uid === metadata?.uid &&
      /sandbox image|pull.*image/i.test(message),
  );
}

function sandboxProblem(pod: Pod, { events }: Surroundings): StartProblem | undefined {
  const { message: seen, count = 1 } = sandboxImageFailure(pod, events) ?? {};
  if (seen === undefined) return undefined;
  const fix = "Put the pause image on the nodes with the target's `images`, or give them a registry.";
  const says = 'gets no sandbox, because its node cannot pull the pause image';
  return { kind: 'registry', key: 'pause image', says, seen, fix, certain: pullFailure(seen, count).certain };
}

const CANNOT_RUN = /exec: .*(executable file not found|no such file or directory|permission denied)|exec format error/;

function crashProblem(
  pod: Pod,
  { name, state, lastState, restartCount }: ContainerStatus,
  around: Surroundings,
  earlierFailures: number,
): StartProblem | undefined {
  const exit = state?.terminated ?? (state?.waiting && lastState?.terminated);
  if (!exit || (exit.exitCode === 0 && pod.spec?.restartPolicy !== 'Always')) return undefined;
  // An init container has done its work.
  if (state?.terminated?.exitCode === 0 && pod.spec?.initContainers?.some((one) => one.name === name)) return undefined;
  const exits = earlierFailures + restartCount + 1;
  const { exitCode, reason, message } = exit;
  // A container that could not be started has no start time.
  const startedAt = timeOf(exit.startedAt) || timeOf(exit.finishedAt);
  const since = earlierFailures > 0 ? undefined : pod.metadata?.creationTimestamp;
  // It may need a container beside it, whose image took long to pull.
  const besideAt = (pod.status?.containerStatuses ?? []).map((other) => {
    if (other.state?.waiting?.reason === 'ContainerCreating') return Infinity;
    return other.restartCount === 0 ? timeOf(other.state?.running?.startedAt) : 0;
  });
  const settledAt = Math.max(around.settledAt ?? 0, ...besideAt);
  const isLoop = exits >= EXITS_THAT_MAKE_A_LOOP && outlasts(startedAt, since, { ...around, settledAt });
  const isFinal = pod.status?.phase === 'Failed' && !pod.metadata?.ownerReferences?.length;
  const times = exits === 1 ? 'once' : `${exits} times`;
  return {
    kind: 'crash',
    key: `container ${name} exits`,
    says: `has a container, ${name}, that ${exits === 1 ? 'has failed' : 'keeps exiting'}`,
    seen: `It exited ${times}, last with code ${exitCode} (${[reason, message?.trim()].filter(Boolean).join(': ')})`,
    certain: isLoop || isFinal || CANNOT_RUN.test(message ?? ''),
    container: name,
    isPreviousLog: !state?.terminated,
  };
}

const KINDS = { secret: 'Secret', configmap: 'ConfigMap', serviceaccount: 'ServiceAccount' } as const;

function missingObject(seen: string, certain: boolean): StartProblem | undefined {
  const [, word, name] = /\b(secret|configmap|serviceaccount)s? "([^"]+)" not found/.exec(seen) ?? [];
  const kind = Object.entries(KINDS).find(([lower]) => lower === word)?.[1];
  if (kind === undefined || name === undefined) return undefined;
  return {
    kind: 'missing',
    key: `no ${kind} ${name}`,
    says: `needs the ${kind} ${name}, which does not exist`,
    seen,
    certain,
    fix: `Create the ${kind} ${name} in its namespace, or correct the name.`,
    lacks: { kind, name },
  };
}

function creationProblem(pod: Pod, { name, state }: ContainerStatus, around: Surroundings): StartProblem | undefined {
  const { reason = '', message: seen = '' } = state?.waiting ?? {};
  if (!/^CreateContainer(Config)?Error$/.test(reason)) return undefined;
  const certain = outlasts(around.now, pod.metadata?.creationTimestamp, around);
  const missing = missingObject(seen, certain);
  if (missing) return { ...missing, container: name };
  const isOfSpec = /couldn't find key|runAsNonRoot|no command specified|not a shared( or slave)? mount/.test(seen);
  return {
    kind: isOfSpec ? 'container' : 'late',
    key: `container ${name} is not created`,
    says: `has a container, ${name}, that cannot be created`,
    seen,
    certain: certain && isOfSpec,
    container: name,
  };
}

function mountProblem(pod: Pod, around: Surroundings): StartProblem | undefined {
  const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  if (statuses.some(({ state, imageID }) => !state?.waiting || imageID)) return undefined;
  const created = pod.metadata?.creationTimestamp;
  const problems = eventsOf(around, [pod.metadata?.uid], 'FailedMount').flatMap((event) => {
    const seen = event.message ?? '';
    const missing = missingObject(seen, outlasts(around.now, created, around));
    if (missing) return [missing];
    const volume = /volume "([^"]+)" *: (hostPath type check failed|.*references non-existent)/.exec(seen)?.[1];
    if (volume === undefined) return [];
    const certain = outlasts(lastTimeOf(event), created, around);
    const says = `cannot mount its volume ${volume}`;
    return [{ kind: 'container' as const, key: `volume ${volume} is not mounted`, says, seen, certain }];
  });
  return problems.at(-1);
}

/** These follow a node's conditions, and go when those do. */
const OF_A_CONDITION = /^node\.kubernetes\.io\//;

function schedulingProblem(pod: Pod, around: Surroundings): StartProblem | undefined {
  const { message: seen } = pod.status?.conditions?.find(({ reason }) => reason === 'Unschedulable') ?? {};
  if (seen === undefined || pod.spec?.nodeName) return undefined;
  const late = { kind: 'late', key: 'not scheduled', says: 'is not scheduled', seen, certain: false } as const;
  if (/Insufficient (cpu|memory|ephemeral)|Too many pods/.test(seen)) return { ...late, kind: 'host' };
  const selector = Object.entries(pod.spec?.nodeSelector ?? {});
  const barring = around.nodes
    .filter(({ metadata }) => selector.every(([key, value]) => metadata?.labels?.[key] === value))
    .map(({ spec }): Taint[] => spec?.taints ?? [])
    .map((taints) => taints.filter((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(pod.spec, taint)));
  if (around.nodes.length === 0 || barring.flat().some(({ key }) => OF_A_CONDITION.test(key))) return late;
  const certain = outlasts(around.now, pod.metadata?.creationTimestamp, around);
  if (barring.length === 0) {
    const labels = selector.map((pair) => pair.join('=')).join(',');
    const fix = 'Correct its nodeSelector, or give a node these labels.';
    return { kind: 'placement', key: `no node ${labels}`, says: `selects no node with ${labels}`, seen, certain, fix };
  }
  if (barring.every(({ length }) => length > 0)) {
    const taints = [...new Set(barring.flat().map(({ key, effect }) => `${key}:${effect}`))].sort().join(', ');
    const says = `does not tolerate the taint ${taints}, so no node takes it`;
    const fix = 'Give its pods a toleration, or take the taint off a node.';
    return { kind: 'taint', key: `taint ${taints}`, says, seen, certain, fix };
  }
  const reasons = /available: (.*?)\.( |$)/.exec(seen)?.[1]?.split(/, (?=\d)/) ?? [''];
  const isAffinity = (reason: string): boolean => reason.includes('node affinity/selector');
  if (!reasons.some(isAffinity) || !reasons.every((one) => isAffinity(one) || one.includes('taint'))) return late;
  const says = 'has a node affinity that only nodes with a taint meet, or none';
  return { kind: 'placement', key: 'node affinity', says, seen, certain, fix: 'Correct its affinity or tolerations.' };
}

function lateness(pod: Pod, around: Surroundings): StartProblem {
  const { phase = 'Pending', message } = pod.status ?? {};
  const warnings = ['FailedMount', 'FailedAttachVolume', 'FailedCreatePodSandBox', 'Unhealthy']
    .flatMap((reason) => eventsOf(around, [pod.metadata?.uid], reason))
    .sort((one, other) => lastTimeOf(one) - lastTimeOf(other));
  const unready = pod.status?.conditions?.find(({ type }) => type === 'Ready')?.message;
  const seen = message ?? warnings.at(-1)?.message ?? unready ?? 'It has reported nothing.';
  const says = phase === 'Running' ? 'is not ready' : `is ${phase}`;
  return { kind: isHostLimit(seen) ? 'host' : 'late', key: 'not ready', says, seen, certain: false };
}

export function isReady({ status }: Pod): boolean {
  return status?.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True') ?? false;
}

/**
 * Why a pod is not ready, or undefined if it is, or has ended well. A container that lacks its image comes before one that
 * exits, which may only miss the other. `earlierFailures` counts the failed pods that this one of a Job replaces.
 */
export function whyPodCannotStart(pod: Pod, around: Surroundings, earlierFailures = 0): StartProblem | undefined {
  if (pod.status?.phase === 'Succeeded' || isReady(pod)) return undefined;
  const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  // A sidecar gives up on its plugin more slowly than the plugin fails.
  statuses.sort((one, other) => other.restartCount - one.restartCount);
  const ofContainers = [
    statuses.flatMap((status) => imageProblem(pod, status, around) ?? []),
    statuses.flatMap((status) => creationProblem(pod, status, around) ?? []),
    // The kubelet ends the containers of a pod that it evicts.
    pod.status?.reason ? [] : statuses.flatMap((status) => crashProblem(pod, status, around, earlierFailures) ?? []),
  ].find(({ length }) => length > 0);
  return (
    ofContainers?.find(({ certain }) => certain) ??
    ofContainers?.[0] ??
    schedulingProblem(pod, around) ??
    mountProblem(pod, around) ??
    sandboxProblem(pod, around) ??
    lateness(pod, around)
  );
}

/**
 * Why a workload that has too few pods gets no more. `makers` is the StatefulSet, DaemonSet or Job, or the ReplicaSets of
 * a Deployment.
 */
export function whyNoPods(
  makers: readonly { metadata?: { uid?: string } }[],
  around: Surroundings,
): StartProblem | undefined {
  const uids = makers.map(({ metadata }) => metadata?.uid);
  const refusals = eventsOf(around, uids, 'FailedCreate');
  const last = refusals.at(-1);
  if (!last) return undefined;
  const seen = last.message ?? '';
  const first = Math.min(...refusals.map((event) => timeOf(event.firstTimestamp ?? event.eventTime)));
  const missing = missingObject(seen, outlasts(around.now, new Date(first), around));
  if (missing) return missing;
  const refused = { kind: 'refused', key: 'pods are refused', says: 'has its pods refused', seen } as const;
  // An event stays when its cause has gone, so only a refusal that is repeated after all else is up counts.
  if (isPolicyRefusal(seen) && !seen.includes('status unknown for quota')) {
    const certain = lastTimeOf(last) >= Math.max(first + limitMs('refusal'), around.settledAt ?? 0);
    const policy =
      /PodSecurity "[^"]*"|(admission webhook|ValidatingAdmissionPolicy) ["'][^"']*["']/.exec(seen)?.[0] ??
      'the policy that refuses them';
    return { ...refused, certain, fix: `Make its pods meet ${policy}, or exempt them from it.` };
  }
  const isAnswer = /is forbidden|is invalid|failed calling webhook/.test(seen);
  return { ...refused, certain: isAnswer && outlasts(lastTimeOf(last), new Date(first), around) };
}
