import type { V1EnvVar, V1Pod } from '@kubernetes/client-node';
import { within } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { refusalIn } from '../access/forbidden.ts';
import type { Api } from '../api.ts';
import type { KubernetesCluster } from '../cluster.ts';
import type { DriverPod } from '../diagnosis/driver-pods.ts';
import { hasRole } from '../diagnosis/sidecar-roles.ts';
import { csiSourceOf } from '../diagnosis/storage-classes.ts';
import { driverPodsOf, provisionerOf, relatedTo, type StorageState } from '../diagnosis/storage-state.ts';

/** Undefined where it cannot be read. The kubelet may be out of reach, and nothing should wait for that. */
export function containerLog(
  api: Api,
  { metadata = {} }: V1Pod,
  container: string,
  { tailLines = 200, previous = false } = {},
): Promise<string | undefined> {
  const read = api.podLog(metadata, { container, tailLines, previous: String(previous) });
  return within(`the log of ${metadata.name}`, { limit: 'driverLog' }, read).catch(() => undefined);
}

export async function logsOf(api: Api, pods: V1Pod[], isKept: (line: string) => boolean = () => true): Promise<string> {
  const logs = pods.flatMap((pod) =>
    [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])].flatMap(
      ({ name, restartCount }) =>
        (restartCount > 0 ? [true, false] : [false]).map(async (previous) => {
          const log = await containerLog(api, pod, name, { previous });
          const text = log?.split('\n').filter(isKept).join('\n') ?? 'The log could not be read.';
          return `==> ${pod.metadata?.name} ${name}${previous ? ', before its last restart' : ''}\n${text}`;
        }),
    ),
  );
  return (await Promise.all(logs)).join('\n');
}

/** The pods of the user's drivers that serve the claims whose names begin with the prefix, on the nodes of its pods. */
export function servingPods(state: StorageState, prefix: string): DriverPod[] {
  const ours = (name: string | undefined): boolean => name?.startsWith(prefix) ?? false;
  const drivers = [
    ...state.claims.filter(({ metadata }) => ours(metadata?.name)).map(provisionerOf),
    ...state.volumes.filter(({ spec }) => ours(spec?.claimRef?.name)).map((volume) => csiSourceOf(volume)?.driver),
  ].filter((driver) => !state.ourDrivers.includes(driver ?? ''));
  const nodes = state.pods.filter(({ metadata }) => ours(metadata?.name)).map(({ spec }) => spec?.nodeName);
  const pods = [...new Set(drivers)].flatMap((driver) => {
    const own = driverPodsOf(state, driver);
    // A large cluster has a node plugin on each of hundreds of nodes. Two stand for the others.
    const ofSameWorkload = ({ title }: DriverPod): DriverPod[] => own.filter((one) => one.title === title);
    return own.filter((one) => nodes.includes(one.spec.nodeName) || ofSameWorkload(one).indexOf(one) < 2);
  });
  const shared = (state.controllers?.pods ?? []).filter(({ spec }) => hasRole(spec, 'snapshot-controller'));
  return [...new Set([...pods, ...(pods.length > 0 ? shared : [])])];
}

/** A driver's variables often hold credentials, under any name. Annotations may repeat the whole spec. */
export function withoutValues(driverPod: DriverPod): unknown {
  return JSON.parse(JSON.stringify(driverPod), (key, value: unknown) => {
    if (key === 'annotations' || key === 'managedFields') return undefined;
    return key === 'env' && Array.isArray(value)
      ? value.map(({ name, valueFrom }: V1EnvVar) => ({ name, valueFrom }))
      : value;
  });
}

/** Keeps the pods and logs of the user's drivers that the scope's volumes have. */
export function keepDriverEvidence({ api }: KubernetesCluster, look: () => Promise<StorageState>, scope: Scope): void {
  scope.attach('driver-pods.json', async () => servingPods(await look(), scope.name).map(withoutValues));
  scope.attach('drivers.log', async () => {
    const state = await look();
    const names = relatedTo(state, scope.name).objects.flatMap(({ kind = '', metadata }) =>
      /^(Node|CSI)/.test(kind) ? [] : [metadata?.name ?? [], metadata?.uid ?? []].flat(),
    );
    // On a shared cluster, a driver also logs about other people's volumes.
    const isKept = (line: string): boolean =>
      state.isExclusive || names.some((name) => line.includes(name)) || refusalIn(line) !== undefined;
    const pods = servingPods(state, scope.name).flatMap(({ pod }) => pod ?? []);
    return logsOf(api, pods, isKept);
  });
}
