import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import type { Finding } from '../../../sdk/finding.ts';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { workloadWasStopped } from '../../../sdk/workloads.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { isRegistered, whyNodePluginFails } from './node-plugin.ts';
import { diagnoseStall } from './stall.ts';
import { csiSourceOf } from './storage-classes.ts';
import { ageMs, containerStateOf, describePod, named, volumeOfClaim, type StorageState } from './storage-state.ts';
import { whyClaimWaits, whyNotAttached, whyOutOfReach } from './volume-steps.ts';
import { sandboxImageFailure } from './workload-start.ts';

const NO_IMAGE = ['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName'];
const DISPLACED = ['PreemptionByScheduler', 'EvictionByEvictionAPI'];
const VOLUME_IS_IN_USE = /ReadWriteOncePod|max volume count|Multi-Attach|Waiting for detach/;

/** A missing image is the harness's problem, not the cluster's. */
export function rejectMissingImage(pod: V1Pod, events: readonly CoreV1Event[] = []): void {
  const { message, count = 1 } = sandboxImageFailure(pod, events) ?? {};
  if (count > 1)
    throw new Error(`The node ${pod.spec?.nodeName} cannot pull the pause image, so no pod starts there: ${message}`);
  if (pod.status?.containerStatuses?.some(({ state }) => NO_IMAGE.includes(state?.waiting?.reason ?? ''))) {
    throw new Error(`An image is not available: ${describePod(pod)}`);
  }
}

/** The cluster's words for keeping a pod from a volume that others hold. */
export function refusalOf({ events }: StorageState, { metadata, status }: V1Pod): string | undefined {
  const said = [
    ...(status?.conditions ?? []),
    ...events.filter(({ involvedObject }) => involvedObject.name === metadata?.name),
  ];
  return said.find(({ message = '' }) => VOLUME_IS_IN_USE.test(message))?.message;
}

/** Follows each of the pod's volumes to the first step that has not happened, and asks why. */
export function whyPodWaits(state: StorageState, name: string, waitedMs: number): Diagnosis[] {
  const pod = named(state.pods, name);
  // After its node's reboot, a pod that waits for its volumes again is still in the phase Running.
  const container = pod && containerStateOf(pod);
  const isRestarting = pod?.status?.phase === 'Running' && !container?.running && !container?.terminated;
  if (!pod?.status || (pod.status.phase !== 'Pending' && !isRestarting)) return [];
  rejectMissingImage(pod, state.events);
  const claims = (pod.spec?.volumes ?? []).flatMap((volume) =>
    volume.ephemeral ? `${name}-${volume.name}` : (volume.persistentVolumeClaim?.claimName ?? []),
  );
  const unbound = claims.find((claim) => !volumeOfClaim(state, claim));
  if (unbound !== undefined) return whyClaimWaits(state, unbound, waitedMs);

  const node = pod.spec?.nodeName;
  if (node === undefined) {
    const misplaced = claims.flatMap((claim) => whyOutOfReach(state, claim, waitedMs));
    if (misplaced.length > 0) return misplaced;
    return diagnoseStall(state, { effect: 'The pod was never scheduled', waitedMs, names: [name], overdue: false });
  }
  const volumes = claims.flatMap((claim) => volumeOfClaim(state, claim) ?? []);
  const scheduled = pod.status.conditions?.find(({ type }) => type === 'PodScheduled')?.lastTransitionTime;
  const onNodeMs = isRestarting ? waitedMs : ageMs(state, scheduled ?? pod.metadata?.creationTimestamp, waitedMs);
  const effect = 'The volume was never mounted';
  const csiDrivers = volumes.flatMap((volume) => csiSourceOf(volume)?.driver ?? []);
  const ofNodePlugin = (driver: string): Diagnosis[] => whyNodePluginFails(state, { driver, node, effect }, onNodeMs);
  // Nothing can be attached to a node that does not know the driver.
  const unregistered = csiDrivers.filter((driver) => !isRegistered(state, driver, node)).flatMap(ofNodePlugin);
  if (unregistered.length > 0) return unregistered;
  for (const volume of volumes) {
    const causes = whyNotAttached(state, volume, { node, pod: name }, onNodeMs);
    if (causes) return causes;
  }
  const down = csiDrivers.flatMap(ofNodePlugin);
  if (down.length > 0) return down;
  const names = [name, ...claims, ...volumes.map(({ metadata }) => metadata?.name)];
  // Where one of its volumes is another's, that one may be what it waits for.
  const drivers = volumes.map((volume) => csiSourceOf(volume)?.driver ?? volume.spec?.storageClassName);
  const driver = drivers.find((one) => !state.ourDrivers.includes(one ?? '')) ?? drivers[0];
  return diagnoseStall(state, { effect, waitedMs, names, driver, overdue: false });
}

/** A pod of higher priority, or a drain, may end any pod. That says nothing of the volume. */
function rejectDisplacement({ pods, events }: StorageState, name: string): void {
  const cause =
    named(pods, name)?.status?.conditions?.find(({ reason = '' }) => DISPLACED.includes(reason)) ??
    events.find(({ involvedObject, reason }) => involvedObject.name === name && reason === 'Preempted');
  if (cause) throw new Error(`The pod ${name} was taken off its node: ${cause.message ?? cause.reason}`);
}

/** The finding, if a pod that was seen to run no longer does. */
export function stoppedWorkload(state: StorageState, name: string): Finding[] {
  rejectDisplacement(state, name);
  const pod = named(state.pods, name);
  if (!pod) return [workloadWasStopped(`${name} was deleted`)];
  const ended = containerStateOf(pod)?.terminated ?? pod.metadata?.deletionTimestamp;
  if (!ended && pod.status?.phase !== 'Failed') return [];
  rejectHostLimit(describePod(pod));
  return [workloadWasStopped(describePod(pod))];
}
