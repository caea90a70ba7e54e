import type { Leftover } from '../../../sdk/cluster-context.ts';
import { notYet } from '../../../process/waiting.ts';
import { Scope } from '../../../sdk/scope.ts';
import type { Api } from '../api.ts';
import { RUN_LABEL } from '../pod-defaults.ts';
import { removeRun, runsIn } from './removal.ts';
import type { RunLease } from './run-lease.ts';
import { DRIVER_NAMESPACE } from '../cluster.ts';

/** The runs that share the cluster with this one, or that were killed on it. */
export class OtherRuns {
  readonly #api: Api;
  readonly #run: string;
  readonly #lease: RunLease;
  /** By run. Each is tried once. */
  readonly #removed = new Map<string, Leftover[]>();

  constructor(api: Api, run: string, lease: RunLease) {
    this.#api = api;
    this.#run = run;
    this.#lease = lease;
  }

  get leftovers(): Leftover[] {
    return [...this.#removed].flatMap(([run, left]) =>
      left.map(({ object, reason }) => ({ object: `${object}, of the earlier run ${run}`, reason })),
    );
  }

  /** Removes what those left whose Leases have run out. */
  async removeDead(): Promise<void> {
    for (const run of await runsIn(this.#api)) await this.#removeIfDead(run);
  }

  /** Our drivers have fixed names, so one run at a time can have them. One that was just killed is waited out. */
  async freeDrivers(): Promise<void> {
    const namespaces = await this.#api.listIfServed({ apiVersion: 'v1', kind: 'Namespace', labels: RUN_LABEL });
    const run = namespaces.find(({ metadata }) => metadata?.name === DRIVER_NAMESPACE)?.metadata?.labels?.[RUN_LABEL];
    if (run === undefined || this.#removed.has(run)) return;
    const expiry = await this.#lease.expiryOf(run);
    await new Scope().waitFor(
      `the run ${run} to release the namespace ${DRIVER_NAMESPACE}`,
      async () => {
        if (await this.#removeIfDead(run)) return true;
        if ((await this.#lease.expiryOf(run)) === expiry) return notYet('it still counts as alive');
        throw new Error(
          `The run ${run} is alive and has seatrial's CSI drivers in ${DRIVER_NAMESPACE}. Wait until it ends.`,
        );
      },
      { intervalMs: 1000 },
    );
  }

  async #removeIfDead(run: string): Promise<boolean> {
    if (run === this.#run || this.#removed.has(run) || !(await this.#lease.takeOver(run))) return false;
    this.#removed.set(run, await removeRun(this.#api, run));
    return true;
  }
}
