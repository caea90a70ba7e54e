import type { CheckInfo } from '../sdk/check.ts';
import { prerequisitesOf } from './prerequisites.ts';
import type { CheckResult } from '../report/results.ts';

export function blocked(result: CheckResult, blockedBy: string[]): CheckResult {
  const { findings: _findings, ...rest } = result;
  const own = result.message === '' ? '' : `\nWhat it met itself: ${result.message.split('\n')[0]}`;
  return {
    ...rest,
    outcome: 'skipped',
    blockedBy,
    message: `Blocked by the failure of ${blockedBy.join(', ')}.${own}`,
  };
}

/**
 * Gathers the results of the checks that run. A failure is held until the checks that it depends on have ended: if one
 * of them failed, that is the cause, and this one is only blocked by it. So no outcome depends on which ends first.
 * A failure that the baseline accepts blocks nothing, or the baseline would keep the others from running for good.
 */
export class DependencyTracker {
  readonly #prerequisites: Map<string, string[]>;
  readonly #held = new Map<string, CheckResult>();
  readonly #settled = new Map<string, CheckResult>();
  readonly #blocking = new Set<string>();
  readonly #onResult: (result: CheckResult) => void;
  readonly #isAccepted: (result: CheckResult) => boolean;

  constructor(
    all: CheckInfo[],
    running: string[],
    onResult: (result: CheckResult) => void,
    isAccepted: (result: CheckResult) => boolean = () => false,
  ) {
    this.#prerequisites = new Map(
      running.map((id) => [id, prerequisitesOf(id, all).filter((other) => running.includes(other))]),
    );
    this.#onResult = onResult;
    this.#isAccepted = isAccepted;
  }

  /** The checks that depend on one that has failed. */
  blocked(): string[] {
    return [...this.#prerequisites.keys()].filter((id) => this.#failedPrerequisites(id).length > 0);
  }

  add(result: CheckResult): void {
    if (this.#settled.has(result.id)) return;
    this.#held.set(result.id, result);
    for (let next = this.#nextToSettle(); next; next = this.#nextToSettle()) {
      const causes = DependencyTracker.#isTrouble(next) ? this.#failedPrerequisites(next.id) : [];
      const settled = causes.length > 0 ? blocked(next, causes) : next;
      this.#held.delete(next.id);
      this.#settled.set(next.id, settled);
      if (settled.outcome === 'failed' && !this.#isAccepted(settled)) this.#blocking.add(next.id);
      this.#onResult(settled);
    }
  }

  /** All results. A check that left none could not tell, for the given reason. */
  close(reason: string): CheckResult[] {
    for (const id of this.#prerequisites.keys()) {
      if (!this.#held.has(id)) this.add({ id, outcome: 'error', message: reason, durationMs: 0 });
    }
    return [...this.#settled.values()];
  }

  static #isTrouble({ outcome }: CheckResult): boolean {
    return outcome === 'failed' || outcome === 'error';
  }

  #nextToSettle(): CheckResult | undefined {
    return [...this.#held.values()].find(
      (result) =>
        !DependencyTracker.#isTrouble(result) ||
        (this.#prerequisites.get(result.id) ?? []).every((id) => this.#settled.has(id)),
    );
  }

  #failedPrerequisites(id: string): string[] {
    return (this.#prerequisites.get(id) ?? []).filter((other) => this.#blocking.has(other));
  }
}
