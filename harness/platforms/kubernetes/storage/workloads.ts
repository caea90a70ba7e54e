import type { V1Pod } from '@kubernetes/client-node';
import { decodeReport, STOPPED, type Report } from '../../../sdk/probe.ts';
import { notYet, type NotYet } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { failOn } from '../../../sdk/verdict.ts';
import { mountOf, type Workload, type WorkloadRequest, type Workloads } from '../../../sdk/workloads.ts';
import { refusalOf, stoppedWorkload, whyPodWaits } from '../diagnosis/pod-start.ts';
import { containerStateOf, describePod, named, type StorageState } from '../diagnosis/storage-state.ts';
import type { TimeoutName } from '../../../process/timeouts.ts';
import { limitFor } from './claim.ts';
import { podNamed, probePod, RELEASE_ANNOTATION } from './probe-pod.ts';
import { type KubernetesCluster } from '../cluster.ts';
import { keepStorageEvidence, type StorageView } from './view.ts';

function hasStarted(pod: V1Pod): boolean {
  const state = containerStateOf(pod);
  const ended = state?.terminated;
  if (ended && ended.exitCode !== 0) throw new Error(`The probe did not run: ${describePod(pod)}`);
  if (!ended && pod.status?.phase === 'Failed') throw new Error(`The kubelet rejected the pod: ${describePod(pod)}`);
  return Boolean(state?.running ?? ended);
}

/** Whether the probe ended in one of its own ways, or for lack of memory, and was not stopped or killed. */
function endedByItself(pod: V1Pod): boolean {
  const ended = containerStateOf(pod)?.terminated;
  return ended !== undefined && ended.message !== STOPPED && (ended.exitCode <= 2 || ended.reason === 'OOMKilled');
}

export class KubernetesWorkloads implements Workloads {
  readonly hasFsGroup = true;
  readonly #cluster: KubernetesCluster;
  readonly #view: StorageView;
  readonly #scope: Scope;
  /** By pod. */
  readonly #limits = new Map<string, TimeoutName>();

  constructor(cluster: KubernetesCluster, view: StorageView, scope: Scope) {
    this.#cluster = cluster;
    this.#view = view;
    this.#scope = scope;
  }

  async run(request: WorkloadRequest): Promise<Report> {
    return this.#report(await this.#create(request, false), request);
  }

  async submit(request: WorkloadRequest): Promise<Workload> {
    const name = await this.#create(request, true);
    let ran = false;
    const running = async (): Promise<void> => {
      ran = await this.#until(name, 'to run', (pod) => hasStarted(pod) || undefined);
    };
    return {
      running,
      refusal: async () => {
        const { refusal } = await this.#until(name, 'to run or be refused', (pod, state) => {
          if (hasStarted(pod)) return { refusal: undefined };
          const words = refusalOf(state, pod);
          return words === undefined ? undefined : { refusal: words };
        });
        return refusal;
      },
      finish: async () => {
        if (!ran) await running();
        failOn(stoppedWorkload(await this.#view('pods'), name));
        await this.#release(name);
        return this.#report(name, request);
      },
      abandon: () => this.#cluster.api.remove(podNamed(this.#cluster.namespace, name), { gracePeriodSeconds: 0 }),
    };
  }

  async #create(request: WorkloadRequest, hold: boolean): Promise<string> {
    const { api } = this.#cluster;
    const name = this.#scope.nextName();
    keepStorageEvidence(this.#cluster, this.#view, this.#scope);
    this.#scope.defer(() => api.remove(podNamed(this.#cluster.namespace, name)));
    await api.apply(probePod(name, { ...request, hold }, this.#cluster));
    this.#limits.set(name, limitFor(...Object.values(request.mounts).map((mount) => mountOf(mount).volume.request)));
    return name;
  }

  /** A kubelet can miss a change that comes while it sets the pod up, and look again only a minute later. So say it again. */
  async #release(name: string): Promise<void> {
    let saidAt = -Infinity;
    await this.#until(name, 'to run its steps', async (pod, state) => {
      if (endedByItself(pod)) return true;
      // A kubelet that has just restarted tells of an earlier stop late.
      failOn(stoppedWorkload(state, name));
      if (performance.now() - saidAt < 3000) return undefined;
      saidAt = performance.now();
      const annotations = { [RELEASE_ANNOTATION]: new Date().toISOString() };
      const header = podNamed(this.#cluster.namespace, name);
      await this.#cluster.api.merge({ ...header, metadata: { ...header.metadata, annotations } });
      return undefined;
    });
  }

  async #report(name: string, request: WorkloadRequest): Promise<Report> {
    const report = await this.#until(name, 'to finish', (pod) => {
      const ended = hasStarted(pod) && pod.status?.containerStatuses?.[0]?.state?.terminated;
      // The phase follows the container's end, and only then is the pod removed at once.
      if (!ended || pod.status?.phase !== 'Succeeded') return undefined;
      this.#scope.attach(`${name}.json`, () => pod);
      return decodeReport(ended.message ?? '', request.steps, pod.spec?.nodeName ?? '');
    });
    this.#scope.attach(`${name}-report.json`, () => ({
      ...report,
      results: Object.fromEntries(Object.keys(request.steps).map((step) => [step, report.result(step)])),
    }));
    await this.#cluster.api.remove(podNamed(this.#cluster.namespace, name));
    return report;
  }

  #until<T>(
    name: string,
    what: string,
    look: (pod: V1Pod, state: StorageState) => T | undefined | Promise<T | undefined>,
  ): Promise<T> {
    return this.#scope.waitFor(
      `the pod ${name} ${what}`,
      async (): Promise<T | NotYet> => {
        const state = await this.#view();
        const pod = named(state.pods, name);
        return pod ? ((await look(pod, state)) ?? notYet(describePod(pod))) : notYet('there is no such pod');
      },
      { limit: this.#limits.get(name), diagnose: async (waitedMs) => whyPodWaits(await this.#view(), name, waitedMs) },
    );
  }
}
