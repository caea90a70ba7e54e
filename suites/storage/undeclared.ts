import { unsupported, type Fixtures, type VolumeRequest } from '../../harness/sdk/index.ts';
import type { OfferedStorage } from './each-storage.ts';
import { claimOf } from './retained-volume.ts';

/** Whether the class binds such a claim. A refusal is no fault, and so is not diagnosed. */
async function accepts(fixtures: Fixtures, { offer }: OfferedStorage, request: VolumeRequest): Promise<boolean> {
  const { kube, volumes, workloads, waitFor, timeouts } = fixtures;
  const volume = await volumes.create({ ...request, own: offer.name });
  fixtures.defer(() => kube.delete(claimOf(volume)));
  if (offer.lateBinding) await workloads.submit({ mounts: { data: volume }, steps: {}, node: offer.nodes[0] });
  const start = performance.now();
  const look = async (): Promise<{ isBound: boolean } | undefined> => {
    if ((await kube.get(claimOf(volume)))?.status?.phase === 'Bound') return { isBound: true };
    const fields = `involvedObject.name=${volume.name},reason=ProvisioningFailed`;
    const refusals = await kube.list({ apiVersion: 'v1', kind: 'Event', namespace: kube.namespace, fields });
    return refusals.length > 0 || performance.now() - start >= timeouts.stalledStep ? { isBound: false } : undefined;
  };
  return (await waitFor(`an answer to the claim ${volume.name}`, look, { intervalMs: 1000 })).isBound;
}

/** What a class does not promise gets no verdict. On a disposable cluster it is asked for, and advice says if it is accepted. */
export async function notPromised(
  fixtures: Fixtures,
  storage: OfferedStorage,
  { mode, key, request }: { mode: string; key: 'accessModes' | 'volumeModes'; request?: VolumeRequest },
): Promise<never> {
  const { platform, capabilities } = fixtures.cluster;
  const isTried = request && platform === 'kubernetes' && capabilities.disposable;
  if (isTried && (await fixtures.scoped((inner) => accepts(inner, storage, request)))) {
    fixtures.advise(
      `${storage.offer.name} accepts a claim for ${mode}. If it is meant to, add that to its \`${key}\` to have it checked.`,
    );
  }
  return unsupported(`its \`${key}\` do not include ${mode}.`);
}
