import { limitMs } from '../process/timeouts.ts';
import type { CheckResult } from '../report/results.ts';
import { mayBeBlocked } from './outcome.ts';

export type Decide = (observed: CheckResult, prerequisites: CheckResult[]) => CheckResult;

/**
 * Holds a failure until the checks that it depends on have ended: if one of them failed, that is the cause, and this one
 * is only blocked by it. So no outcome depends on which ends first.
 */
export class DependencyTracker {
  readonly #prerequisites: Map<string, string[]>;
  readonly #decide: Decide;
  readonly #onResult: (result: CheckResult) => void;
  readonly #held = new Map<string, CheckResult>();
  readonly #settled = new Map<string, CheckResult>();
  readonly #settledAt = new Map<string, number>();

  /** `prerequisites` has every check that runs, with those of them that it depends on. */
  constructor(prerequisites: Map<string, string[]>, decide: Decide, onResult: (result: CheckResult) => void) {
    this.#prerequisites = prerequisites;
    this.#decide = decide;
    this.#onResult = onResult;
  }

  /** The checks that depend on one that has failed. They may not need a workload that cannot start, so that counts later. */
  blocked(): string[] {
    const blocks = ({ id, outcome, unstarted }: CheckResult): boolean =>
      outcome === 'failed' &&
      (!unstarted || Date.now() - (this.#settledAt.get(id) ?? 0) >= limitMs('blockedByWorkload'));
    return [...this.#prerequisites.keys()].filter((id) => this.#settledPrerequisites(id).some(blocks));
  }

  /** Of a check's results the first stands. */
  add(observed: CheckResult): void {
    if (this.#settled.has(observed.id) || this.#held.has(observed.id)) return;
    if (mayBeBlocked(this.#decide(observed, []))) this.#held.set(observed.id, observed);
    else this.#settle(observed);
    for (let next = this.#nextToSettle(); next; next = this.#nextToSettle()) this.#settle(next);
  }

  /** All results. A check that left none could not tell, for the given reason. */
  close(reason: string): CheckResult[] {
    for (const id of this.#prerequisites.keys()) this.add({ id, outcome: 'error', message: reason, durationMs: 0 });
    return [...this.#settled.values()];
  }

  #settle(observed: CheckResult): void {
    const result = this.#decide(observed, this.#settledPrerequisites(observed.id));
    this.#held.delete(result.id);
    this.#settled.set(result.id, result);
    this.#settledAt.set(result.id, Date.now());
    this.#onResult(result);
  }

  #nextToSettle(): CheckResult | undefined {
    return [...this.#held.values()].find(({ id }) =>
      (this.#prerequisites.get(id) ?? []).every((other) => this.#settled.has(other)),
    );
  }

  #settledPrerequisites(id: string): CheckResult[] {
    return (this.#prerequisites.get(id) ?? []).flatMap((other) => this.#settled.get(other) ?? []);
  }
}
