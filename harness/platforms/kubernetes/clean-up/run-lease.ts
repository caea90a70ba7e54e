import { V1MicroTime, type KubernetesObject, type V1Lease } from '@kubernetes/client-node';
import { thisProcess } from '../../run-owner.ts';
import { debugError } from '../../../process/debug-log.ts';
import { limitMs } from '../../../process/timeouts.ts';
import type { Api } from '../api.ts';

/** On a run's namespace: the host and the process that made it, for people to read. */
const OWNER_ANNOTATION = 'seatrial.test/owner';
/** On a run's namespace: that it has a Lease, and for how many seconds. */
const LEASE_ANNOTATION = 'seatrial.test/lease-seconds';

/** A run that keeps no Lease, as those of seatrial 0.1.0 do not, never lasts this long. */
const LONGEST_RUN_MS = 3 * 3600_000;
const RENEWALS_IN_A_LEASE = 6;

const leaseSeconds = (): number => Math.ceil(limitMs('runLease') / 1000);
const timeOf = (time: Date | string | undefined): number => new Date(time ?? 0).getTime();

function leaseOf(run: string): { apiVersion: string; kind: string; metadata: { namespace: string; name: string } } {
  return { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { namespace: run, name: 'seatrial' } };
}

export function ownerAnnotations(): Record<string, string> {
  return { [OWNER_ANNOTATION]: thisProcess(), [LEASE_ANNOTATION]: String(leaseSeconds()) };
}

/** When a run stops counting as alive, by the API server's clock. A run makes its namespace first, and then its Lease. */
function expiryOf(namespace: KubernetesObject | undefined, lease: V1Lease | undefined): number {
  const { annotations, creationTimestamp, deletionTimestamp } = namespace?.metadata ?? {};
  if (lease) return timeOf(lease.spec?.renewTime) + (lease.spec?.leaseDurationSeconds ?? 0) * 1000;
  if (!namespace || deletionTimestamp) return -Infinity;
  return timeOf(creationTimestamp) + (Number(annotations?.[LEASE_ANNOTATION]) * 1000 || LONGEST_RUN_MS);
}

/** Says that a run is alive, for as long as it renews it. Host names and process ids do not: containers share them. */
export class RunLease implements Disposable {
  /** `namespace` is the run's own, as the API server has just returned it to a request that was sent at `sentAt`. */
  static async acquire(api: Api, namespace: KubernetesObject, sentAt: number): Promise<RunLease> {
    const lease = new RunLease(api, namespace, sentAt);
    const spec = { holderIdentity: thisProcess(), leaseDurationSeconds: leaseSeconds(), renewTime: lease.#renewTime() };
    await api.apply({ ...leaseOf(lease.#run), spec });
    lease.#timer = setInterval(() => lease.#renew(), limitMs('runLease') / RENEWALS_IN_A_LEASE).unref();
    return lease;
  }

  readonly #api: Api;
  readonly #run: string;
  /**
   * Every run writes and reads times by the API server's clock, so the hosts' clocks need not agree. A slow answer leaves
   * that clock in doubt: a run writes the latest time that it may show, and judges others by the earliest.
   */
  readonly #clockOffsetMs: { least: number; most: number };
  #timer: NodeJS.Timeout | undefined;

  private constructor(api: Api, { metadata }: KubernetesObject, sentAt: number) {
    this.#api = api;
    this.#run = metadata?.name ?? '';
    const created = timeOf(metadata?.creationTimestamp);
    this.#clockOffsetMs = { least: created - Date.now(), most: created - sentAt };
  }

  /** Why this run's objects can no longer be relied on, if they cannot. */
  async loss(): Promise<string | undefined> {
    if (await this.#api.get(leaseOf(this.#run))) return undefined;
    return `The Lease of this run, in the namespace ${this.#run}, is gone. Somebody deleted it, or another run did after this one had not renewed it for ${leaseSeconds()} s (timeouts.runLease).`;
  }

  /** Until when another run counts as alive, by the API server's clock. */
  async expiryOf(run: string): Promise<number> {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: run } };
    const [found, lease] = await Promise.all([this.#api.get(namespace), this.#api.get<V1Lease>(leaseOf(run))]);
    return expiryOf(found, lease);
  }

  /** Whether the other run is dead. Its Lease is then deleted, so that it ends by itself if it only slept. */
  async takeOver(run: string): Promise<boolean> {
    if ((await this.expiryOf(run)) > Date.now() + this.#clockOffsetMs.least) return false;
    await this.#api.remove(leaseOf(run));
    return true;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  #renewTime(): V1MicroTime {
    return new V1MicroTime(Date.now() + this.#clockOffsetMs.most);
  }

  #renew(): void {
    // One that fails is made up for by the next.
    this.#api
      .merge({ ...leaseOf(this.#run), spec: { renewTime: this.#renewTime() } })
      .catch((error: unknown) => debugError("the renewal of the run's Lease", error));
  }
}
