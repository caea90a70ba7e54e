import type { CoreV1Event, V1Deployment, V1Node, V1ObjectMeta, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { Api } from '../api.ts';
import type { DriverPod, Problem } from '../diagnosis/driver-pods.ts';
import { isNodePlugin } from '../diagnosis/node-plugin.ts';
import { isUnknownSidecar, roleOf } from '../diagnosis/sidecar-roles.ts';
import { whyNoPods, whyPodCannotStart, type Surroundings } from '../diagnosis/workload-start.ts';
import { titleOf } from '../objects.ts';
import { containerLog } from './driver-evidence.ts';

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];

export function mayBeOfADriver(spec: V1PodSpec): boolean {
  return (
    spec.containers.some((one) => roleOf(one) !== undefined || isUnknownSidecar(one)) ||
    isNodePlugin(spec) ||
    (spec.volumes ?? []).some(({ hostPath }) => hostPath?.path.includes('/plugins'))
  );
}

export function userOf({ namespace }: V1ObjectMeta, spec: V1PodSpec | undefined): string {
  return `system:serviceaccount:${namespace}:${spec?.serviceAccountName ?? 'default'}`;
}

/** A Deployment's ReplicaSets have its name and a hash. */
function isMakerOf(
  { kind, metadata }: V1Deployment,
  maker: { kind?: string; name?: string },
  namespace?: string,
): boolean {
  const name = maker.kind === 'ReplicaSet' ? maker.name?.replace(/-\w+$/, '') : maker.name;
  const isSameKind = maker.kind === (kind === 'Deployment' ? 'ReplicaSet' : kind);
  return isSameKind && name === metadata?.name && namespace === metadata?.namespace;
}

function isPodOf(workload: V1Deployment, { metadata }: V1Pod): boolean {
  return metadata?.ownerReferences?.some((owner) => isMakerOf(workload, owner, metadata.namespace)) ?? false;
}

/** Each container is judged alone, since one sidecar that exits does not stop the others. */
function problemsOf(pod: V1Pod, around: Surroundings): Problem[] {
  const statuses = pod.status?.containerStatuses ?? [];
  const alone = statuses
    .filter(({ state }) => !state?.running)
    .map((status) => ({ ...pod, status: { ...pod.status, containerStatuses: [status] } }))
    .flatMap((part) => {
      const problem = whyPodCannotStart(part, around);
      return problem ? { ...problem, container: problem.container ?? part.status.containerStatuses[0]?.name } : [];
    });
  return statuses.length > 0 ? alone : [whyPodCannotStart(pod, around) ?? []].flat();
}

/** The pods that may be parts of storage drivers, and such workloads that want a pod and have none. */
function driverPodsAmong(pods: V1Pod[], workloads: V1Deployment[], around: Surroundings): DriverPod[] {
  const candidates = workloads.filter(({ spec }) => spec?.template.spec && mayBeOfADriver(spec.template.spec));
  const running = pods.flatMap((pod) => {
    const { metadata = {}, spec } = pod;
    if (!spec || !mayBeOfADriver(spec)) return [];
    const title = titleOf(candidates.find((workload) => isPodOf(workload, pod)) ?? pod);
    return { title, pod, user: userOf(metadata, spec), spec, problems: problemsOf(pod, around), denials: [] };
  });
  const podless = candidates.flatMap((workload) => {
    const spec = workload.spec?.template.spec;
    if (!spec || workload.spec?.replicas === 0 || pods.some((pod) => isPodOf(workload, pod))) return [];
    const makers = around.events
      .filter(({ involvedObject }) => isMakerOf(workload, involvedObject, involvedObject.namespace))
      .map(({ involvedObject }) => ({ metadata: involvedObject }));
    const problems = [whyNoPods(makers, around) ?? []].flat();
    return { title: titleOf(workload), user: userOf(workload.metadata ?? {}, spec), spec, problems, denials: [] };
  });
  return [...running, ...podless];
}

/** Adds a crash's last lines, and looks whether a missing object is still missing. */
async function confirmed(api: Api, { pod, user }: DriverPod, problem: Problem): Promise<Problem> {
  const { certain, lacks, kind, container, isPreviousLog: previous } = problem;
  if (certain && lacks) {
    const found = await api.get({ apiVersion: 'v1', namespace: user.split(':')[2], ...lacks }).catch(() => 'unknown');
    return { ...problem, certain: found === undefined };
  }
  if (!certain || kind !== 'crash' || !pod || container === undefined) return problem;
  const log = (await containerLog(api, pod, container, { tailLines: 5, previous }))?.trim();
  return log && !problem.seen.includes(log) ? { ...problem, log } : problem;
}

/** With the users that the cluster's workloads run as, whether they have pods or not. */
export async function readDriverPods(
  api: Api,
  pods: V1Pod[],
  events: CoreV1Event[],
  nodes: readonly V1Node[],
): Promise<{ found: DriverPod[]; workloadUsers: string[] }> {
  const lists = WORKLOAD_KINDS.map((kind) => api.listIfServed<V1Deployment>({ apiVersion: 'apps/v1', kind }));
  const workloads = (await Promise.all(lists)).flat();
  const found = driverPodsAmong(pods, workloads, { events, nodes, now: Date.now() }).map(async (one) => ({
    ...one,
    problems: await Promise.all(one.problems.map((problem) => confirmed(api, one, problem))),
  }));
  const workloadUsers = workloads.map(({ metadata = {}, spec }) => userOf(metadata, spec?.template.spec));
  return { found: await Promise.all(found), workloadUsers };
}
