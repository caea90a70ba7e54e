import type { V1Pod } from '@kubernetes/client-node';
import { driverName, type Driver } from '../../../sdk/deployment.ts';
import { notYet } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { podsOfDriver } from '../diagnosis/driver-pods.ts';
import { isRegistered, whyDriverWaits } from '../diagnosis/driver-registration.ts';
import { describePod, driverNames, type StorageState } from '../diagnosis/storage-state.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { DRIVER_LABEL, PART_LABEL, sidecarsOf } from './csi-driver.ts';
import { DRIVER_NAMESPACE, type KubernetesCluster } from '../cluster.ts';
import type { StorageView } from './view.ts';
import { policyAdvice, waitsForQuota } from '../pod-defaults.ts';

function podsOf({ driverPods }: StorageState, driver: Driver): V1Pod[] {
  return driverPods.filter(({ metadata }) => metadata?.labels?.[DRIVER_LABEL] === driver.id);
}

function isUp(pod: V1Pod): boolean {
  return !pod.metadata?.deletionTimestamp && (pod.status?.containerStatuses?.every(({ ready }) => ready) ?? false);
}

/** A policy that keeps our driver out says nothing of whether drivers work. */
function rejectRefusedPods(state: StorageState, driver: string): void {
  const pods = podsOfDriver(state.controllers?.pods ?? [], driver, driverNames(state));
  const { title, trouble } = pods.find((pod) => pod.trouble?.kind === 'is refused') ?? {};
  if (!trouble || waitsForQuota(trouble.seen)) return;
  throw new Error(
    `The pods of ${title} are refused: ${trouble.seen.replace(/\.?$/, '.')}${policyAdvice(trouble.seen)}`,
  );
}

/** Our CSI drivers, as they run in the cluster. */
export class RunningDrivers {
  readonly #cluster: KubernetesCluster;
  readonly #view: StorageView;
  readonly #scope: Scope;

  constructor(cluster: KubernetesCluster, view: StorageView, scope: Scope) {
    this.#cluster = cluster;
    this.#view = view;
    this.#scope = scope;
  }

  /** Waits until all its pods run and every kubelet of its nodes has registered it. */
  async ready(driver: Driver): Promise<void> {
    const name = driverName(driver);
    this.#scope.drivers.add(driver.program);
    this.#scope.attach(`${driver.id}-pods.json`, async () => podsOf(await this.#view(), driver));
    this.#scope.attach(`${driver.id}.log`, () => this.#logs(driver));
    await this.#scope.waitFor(
      `the driver ${name} to be registered`,
      async () => {
        const state = await this.#view();
        const pods = podsOf(state, driver);
        if (pods.filter(isUp).length < driver.nodes.length + sidecarsOf(driver).length) {
          const waiting = pods.filter((pod) => !isUp(pod)).map(describePod);
          return notYet(waiting.join('; ') || 'not all of its pods exist');
        }
        const missing = driver.nodes.filter((node) => !isRegistered(state, name, node));
        return missing.length === 0 || notYet(`it is not in the CSINode of ${missing.join(', ')}`);
      },
      {
        diagnose: async (waitedMs) => {
          const state = await this.#view();
          const lacksPods = podsOf(state, driver).length < driver.nodes.length + sidecarsOf(driver).length;
          if (lacksPods && waitedMs >= limitMs('stalledStep'))
            rejectRefusedPods(await this.#view.withControllers(), name);
          const plugins = podsOf(state, driver).filter(({ metadata }) => metadata?.labels?.[PART_LABEL] === 'plugin');
          const { kubeletDirectory } = this.#cluster.deployment;
          return whyDriverWaits(state, { name, plugins, kubeletDirectory }, waitedMs);
        },
      },
    );
  }

  /** Ends the plugin's process and waits for the next. */
  async restart(driver: Driver, node: string): Promise<void> {
    const old = podsOf(await this.#view(), driver).find(
      ({ metadata, spec }) => metadata?.labels?.[PART_LABEL] === 'plugin' && spec?.nodeName === node,
    );
    const name = old?.metadata?.name;
    if (name === undefined) throw new Error(`The driver ${driverName(driver)} does not run on ${node}.`);
    // A rollout, not a deletion: two plugins that overlap remove each other's sockets.
    const restarted = { 'seatrial.test/restarted': this.#scope.nextName() };
    await this.#cluster.api.merge({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { namespace: DRIVER_NAMESPACE, name: `${driver.id}-${driver.nodes.indexOf(node)}` },
      spec: { template: { metadata: { annotations: restarted } } },
    });
    await this.#scope.waitFor(`the pod ${name} to end`, async () => {
      const pod = (await this.#view()).driverPods.find(({ metadata }) => metadata?.name === name);
      return !pod || notYet(describePod(pod));
    });
    await this.ready(driver);
  }

  async #logs(driver: Driver): Promise<string> {
    const logs = podsOf(await this.#view(), driver).flatMap(({ metadata, spec }) =>
      (spec?.containers ?? []).map(async ({ name: container }) => {
        const name = metadata?.name ?? '';
        const log = await this.#cluster.api
          .podLog({ namespace: DRIVER_NAMESPACE, name }, { container, tailLines: 200 })
          .catch(() => 'The log could not be read.');
        return `==> ${name} ${container}\n${log}`;
      }),
    );
    return (await Promise.all(logs)).join('\n');
  }
}
