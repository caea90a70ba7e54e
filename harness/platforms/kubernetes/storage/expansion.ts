import { quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import type { V1PersistentVolume, V1Pod } from '@kubernetes/client-node';
import { notYet } from '../../../process/waiting.ts';
import type { Diagnosis, Scope } from '../../../sdk/scope.ts';
import { unsupported } from '../../../sdk/verdict.ts';
import type { Expansion, Volume } from '../../../sdk/volumes.ts';
import type { KubernetesCluster } from '../cluster.ts';
import { whySidecarIsSilent } from '../diagnosis/sidecar-trouble.ts';
import { csiSourceOf, PROVISIONED_BY } from '../diagnosis/storage-classes.ts';
import { named, type StorageState } from '../diagnosis/storage-state.ts';
import { lastingAnswer, mayBeTransient } from './answers.ts';
import { limitFor } from './claim.ts';
import { podNamed } from './probe-pod.ts';
import type { StorageView } from './view.ts';

export function bytesIn(capacity: Record<string, string> | undefined): number {
  return Number(quantityToScalar(capacity?.['storage'] ?? '0'));
}

function usersOf({ pods }: StorageState, claim: string): V1Pod[] {
  return pods.filter(
    ({ spec, status }) =>
      status?.phase === 'Running' && spec?.volumes?.some((one) => one.persistentVolumeClaim?.claimName === claim),
  );
}

/** The resizer reports on the claim, and the kubelet on the pod. */
function errorOf(state: StorageState, claim: string): string | undefined {
  const names = new Set([claim, ...usersOf(state, claim).map(({ metadata }) => metadata?.name)]);
  return state.events.findLast(
    ({ involvedObject, reason = '' }) =>
      names.has(involvedObject.name) && /^(Volume|FileSystem)ResizeFailed$/.test(reason),
  )?.message;
}

/** Asks for the new size, and waits until the PersistentVolume has it. The node's part comes after that. */
export async function expand(
  { api, namespace }: KubernetesCluster,
  view: StorageView,
  scope: Scope,
  { volume, bound, bytes }: { volume: Volume; bound: V1PersistentVolume; bytes: number },
): Promise<Expansion> {
  const { name } = volume;
  const driver = csiSourceOf(bound)?.driver ?? bound.metadata?.annotations?.[PROVISIONED_BY] ?? '';
  const wasInUse = usersOf(await view('pods'), name).length > 0;
  const spec = { resources: { requests: { storage: String(bytes) } } };
  await api.merge({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace, name }, spec });

  const step = { key: 'expansion-failed', effect: `A volume of ${bound.spec?.storageClassName} never grew` };
  const refused = async (waitedMs: number): Promise<Diagnosis[]> => {
    const error = errorOf(await view(), name);
    // No object says whether a driver expands volumes that are in use.
    if (
      wasInUse &&
      error !== undefined &&
      !mayBeTransient(error) &&
      /FailedPrecondition|offline|in[- ]use|attached/i.test(error)
    ) {
      unsupported(`its driver does not expand a volume that is in use: ${error}`);
    }
    return lastingAnswer(step, error, waitedMs);
  };
  const hasGrown = (capacity: Record<string, string> | undefined): unknown =>
    bytesIn(capacity) >= bytes || notYet(`its capacity is ${capacity?.['storage']}`);
  const limit = limitFor(volume.request);
  await scope.waitFor(
    `the volume of ${name} to grow to ${bytes} bytes`,
    async () => hasGrown(named((await view()).volumes, bound.metadata?.name)?.spec?.capacity),
    {
      limit,
      diagnose: async (waitedMs) => [
        ...whySidecarIsSilent(await view.withControllers(), driver, 'resizer', waitedMs),
        ...(await refused(waitedMs)),
      ],
    },
  );

  let touchedAt = -Infinity;
  const isReported = async (): Promise<unknown> => {
    const state = await view();
    // A kubelet sees a new size when it next looks at the pod, which is up to 90 s away unless the pod changes.
    if (performance.now() - touchedAt >= 3000) {
      touchedAt = performance.now();
      for (const { metadata } of usersOf(state, name)) {
        const pod = podNamed(namespace, metadata?.name ?? '');
        const annotations = { 'seatrial.test/resized': new Date().toISOString() };
        await api.merge({ ...pod, metadata: { ...pod.metadata, annotations } });
      }
    }
    return hasGrown(named(state.claims, name)?.status?.capacity);
  };
  return {
    async finished() {
      await scope.waitFor(`the claim ${name} to show its new size`, isReported, { limit, diagnose: refused });
    },
  };
}
