import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import { driverName, type Driver } from '../../../sdk/deployment.ts';
import { notYet } from '../../../process/waiting.ts';
import type { Diagnosis, Scope } from '../../../sdk/scope.ts';
import { whyDriverWaits } from '../diagnosis/driver-registration.ts';
import { isRegistered } from '../diagnosis/node-plugin.ts';
import { rejectMissingImage } from '../diagnosis/pod-start.ts';
import { describePod, driverPodsOf, named, type StorageState } from '../diagnosis/storage-state.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { DRIVER_LABEL, PART_LABEL, sidecarsOf } from './csi-driver.ts';
import { logsOf } from './driver-evidence.ts';
import { DRIVER_NAMESPACE, type KubernetesCluster } from '../cluster.ts';
import type { StorageView } from './view.ts';
import { policyAdvice, waitsForQuota } from '../pod-defaults.ts';

function podsOf({ driverPods }: StorageState, driver: Driver): V1Pod[] {
  return driverPods.filter(({ metadata }) => metadata?.labels?.[DRIVER_LABEL] === driver.id);
}

const isPlugin = ({ metadata }: V1Pod): boolean => metadata?.labels?.[PART_LABEL] === 'plugin';

function isUp(pod: V1Pod): boolean {
  return !pod.metadata?.deletionTimestamp && (pod.status?.containerStatuses?.every(({ ready }) => ready) ?? false);
}

/** A policy that keeps our driver out says nothing of whether drivers work. */
function rejectRefusedPods(state: StorageState, driver: string): void {
  const { title, problems: [problem] = [] } =
    driverPodsOf(state, driver).find(({ problems }) => problems[0]?.kind === 'refused') ?? {};
  if (!problem || waitsForQuota(problem.seen)) return;
  throw new Error(
    `The pods of ${title} are refused: ${problem.seen.replace(/\.?$/, '.')}${policyAdvice(problem.seen)}`,
  );
}

/** Waits until all pods of a driver of ours run, and every kubelet of its nodes has registered it. */
export async function waitForDriver(
  { api, deployment: { kubeletDirectory } }: KubernetesCluster,
  view: StorageView,
  scope: Scope,
  driver: Driver,
): Promise<void> {
  const name = driverName(driver);
  const podCount = driver.nodes.length + sidecarsOf(driver).length;
  scope.drivers.add(driver.program);
  scope.attach(`${driver.id}-pods.json`, async () => podsOf(await view(), driver));
  scope.attach(`${driver.id}.log`, async () => logsOf(api, podsOf(await view(), driver)));
  const look = async (): Promise<unknown> => {
    const state = await view();
    const pods = podsOf(state, driver);
    if (pods.filter(isUp).length < podCount) {
      const waiting = pods.filter((pod) => !isUp(pod)).map(describePod);
      return notYet(waiting.join('; ') || 'not all of its pods exist');
    }
    const missing = driver.nodes.filter((node) => !isRegistered(state, name, node));
    return missing.length === 0 || notYet(`it is not in the CSINode of ${missing.join(', ')}`);
  };
  const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
    const state = await view();
    const pods = podsOf(state, driver);
    if (pods.length < podCount && waitedMs >= limitMs('stalledStep'))
      rejectRefusedPods(await view.withControllers(), name);
    if (waitedMs >= limitMs('stalledStep') && pods.some(({ status }) => status?.phase === 'Pending')) {
      const fields = 'reason=FailedCreatePodSandBox';
      const events = await api.list<CoreV1Event>({
        apiVersion: 'v1',
        kind: 'Event',
        namespace: DRIVER_NAMESPACE,
        fields,
      });
      for (const pod of pods) rejectMissingImage(pod, events);
    }
    return whyDriverWaits(state, { name, plugins: pods.filter(isPlugin), kubeletDirectory }, waitedMs);
  };
  await scope.waitFor(`the driver ${name} to be registered`, look, { diagnose });
}

/** Ends the plugin's process and waits for the next. */
export async function restartPlugin(
  cluster: KubernetesCluster,
  view: StorageView,
  scope: Scope,
  driver: Driver,
  node: string,
): Promise<void> {
  const name = podsOf(await view(), driver).find((pod) => isPlugin(pod) && pod.spec?.nodeName === node)?.metadata?.name;
  if (name === undefined) throw new Error(`The driver ${driverName(driver)} does not run on ${node}.`);
  // A rollout, not a deletion: two plugins that overlap remove each other's sockets.
  await cluster.api.merge({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace: DRIVER_NAMESPACE, name: `${driver.id}-${driver.nodes.indexOf(node)}` },
    spec: { template: { metadata: { annotations: { 'seatrial.test/restarted': scope.nextName() } } } },
  });
  await scope.waitFor(`the pod ${name} to end`, async () => {
    const pod = named((await view()).driverPods, name);
    return !pod || notYet(describePod(pod));
  });
  await waitForDriver(cluster, view, scope, driver);
}
