import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import { thisProcess } from '../run-owner.ts';
import { leaseJobSchema, remainingMs, type LeaseJob } from './runs.ts';
import { debug, debugError } from '../../process/debug-log.ts';
import { limitMs, limitText } from '../../process/timeouts.ts';
import type { Api } from './api.ts';
import { idleJob, jobOf } from './job.ts';
import { POLLING, type NomadCluster } from './cluster.ts';

const RENEWALS_PER_LEASE = 4;

export function findLease(api: Api, run: string): Promise<LeaseJob | undefined> {
  return api.find(`job/${run}`, leaseJobSchema);
}

const isHeld = (lease: LeaseJob | undefined): lease is LeaseJob => lease !== undefined && !lease.Stop;

/**
 * Tells other runs that this one lives: a job of the run's name that runs nothing, and is submitted again and again.
 * Nomad's own locks came with 1.7, and need permissions on variables.
 */
export class RunLease {
  readonly #cluster: NomadCluster;
  readonly #ended = new AbortController();
  #renewing: Promise<void> | undefined;

  constructor(cluster: NomadCluster) {
    this.#cluster = cluster;
  }

  async take(): Promise<void> {
    const { api, prefix, connection, deployment } = this.#cluster;
    // Read once: the lease must outlast the client that its job names.
    const client = await api.client(inOrderOfUse(connection.nodes).first);
    const facts = {
      process: thisProcess(),
      directory: posix.dirname(connection.sharedDirectory),
      'lease-ms': String(limitMs('runLease')),
      ...(deployment.drivers.length > 0 && (await api.rights()) === 'management' && { acl: 'true' }),
    };
    let renewals = 0;
    const renew = (): Promise<unknown> => {
      // Nomad ignores a submission that changes nothing.
      const Meta = { ...facts, renewals: String(renewals++) };
      const Job = jobOf(prefix, idleJob(deployment, client.Name, Meta), [client], prefix);
      return api.require({ method: 'PUT', path: 'jobs', body: { Job } });
    };
    await renew();
    this.#renewing = this.#keep(renew);
  }

  /** Why this run's objects can no longer be relied on, if they cannot. */
  async loss(): Promise<string | undefined> {
    const { api, prefix } = this.#cluster;
    if (isHeld(await findLease(api, prefix))) return undefined;
    return `The job ${prefix}, which is this run's lease, was stopped. Somebody did that by hand, or another run did after this one had not renewed it for ${limitText('runLease')}.`;
  }

  /** Returns when no renewal is under way. The job stays. */
  async stopRenewing(): Promise<void> {
    this.#ended.abort();
    await this.#renewing;
  }

  async #keep(renew: () => Promise<unknown>): Promise<void> {
    const options = { signal: this.#ended.signal, ref: false };
    while (await sleep(limitMs('runLease') / RENEWALS_PER_LEASE, true, options).catch(() => false)) {
      try {
        // To submit it again would hide that another run has removed our objects.
        if ((await this.loss()) !== undefined) return;
        await renew();
      } catch (error) {
        debugError("renewing the run's lease", error);
      }
    }
  }
}

/**
 * Whether another run was killed. A lease that is about to end is watched until it ends or is renewed, so that a run
 * which follows a killed one at once still clears it away. `now` is the time of our own lease.
 */
async function isAbandoned(api: Api, run: string, now: number): Promise<boolean> {
  const first = await findLease(api, run);
  if (!isHeld(first)) return true;
  const remaining = remainingMs(first, now);
  debug('run', `The lease of ${run} ends in ${Math.round(remaining)} ms.`);
  if (remaining > 2 * limitMs('runLease')) return false;
  const end = performance.now() + remaining;
  for (;;) {
    const over = performance.now() >= end;
    if ((await findLease(api, run))?.SubmitTime !== first.SubmitTime) return false;
    if (over) return true;
    await sleep(Math.min(4 * POLLING.intervalMs, Math.max(end - performance.now(), 0)));
  }
}

/** Whether the other run is dead. Its lease is then stopped, so that it ends by itself if it only slept. */
export async function takeOver(api: Api, run: string, now: number): Promise<boolean> {
  if (!(await isAbandoned(api, run, now))) return false;
  if (isHeld(await findLease(api, run))) await api.remove(`job/${run}`);
  return true;
}
