import { EventEmitter, once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CheckReport } from '../playwright/channel.ts';
import type { TestGroup } from '../playwright/test-plan.ts';
import type { CheckInfo } from '../sdk/check.ts';
import type { CheckResult } from '../report/results.ts';
import { redact } from '../report/secrets.ts';
import { EVIDENCE, evidencePathOf, folderOf } from '../report/target-folder.ts';
import { DependencyTracker, type Decide } from './dependency-tracker.ts';
import type { HealthGuard } from './health-guard.ts';
import { prerequisitesOf } from './prerequisites.ts';

interface Parts extends Pick<HealthGuard, 'confirm'> {
  /** Also those that do not run: a check may depend on another through them. */
  allChecks: CheckInfo[];
  groups: TestGroup[];
  evidenceDirectory: string;
  decide: Decide;
  onResult: (result: CheckResult) => void;
}

/** Takes what the checks observe, stores their evidence, and gives each its outcome. */
export class ResultCollector {
  readonly #parts: Parts;
  readonly #tracker: DependencyTracker;
  readonly #evidence = new Map<string, CheckReport['evidence']>();
  /** The checks that depend on one of a later test. Their steps cannot wait for it. */
  readonly #cannotWait = new Set<string>();
  readonly #decided = new Map<string, CheckResult>();
  readonly #decisions = new EventEmitter().setMaxListeners(0);

  constructor(parts: Parts) {
    this.#parts = parts;
    const tests = parts.groups.flatMap((group) => group.tests.map(({ runs }) => ({ runs, isEarly: group.isEarly })));
    const prerequisites = new Map<string, string[]>();
    for (const [index, { runs, isEarly }] of tests.entries()) {
      const ofRound = tests.flatMap((test) => (test.isEarly === isEarly ? test.runs : []));
      const later = tests.slice(index + 1).flatMap((test) => test.runs);
      for (const id of runs) {
        const others = prerequisitesOf(id, parts.allChecks).filter((other) => ofRound.includes(other));
        prerequisites.set(id, others);
        if (others.some((other) => later.includes(other))) this.#cannotWait.add(id);
      }
    }
    this.#tracker = new DependencyTracker(prerequisites, parts.decide, (result) => {
      this.#announce(result);
      parts.onResult(result);
    });
  }

  blocked(): string[] {
    return this.#tracker.blocked();
  }

  async report({ result, evidence }: CheckReport): Promise<void> {
    const path = evidencePathOf(result.id);
    const directory = join(this.#parts.evidenceDirectory, path);
    const files = evidence.map(([name, text]): [string, string] => [name, redact(text)]);
    if (files.length > 0) await mkdir(directory, { recursive: true });
    for (const [name, text] of files) await writeFile(join(directory, folderOf(name)), text);
    this.#evidence.set(result.id, files);
    const confirmed = await this.#parts.confirm(result);
    if (confirmed) this.#add({ ...confirmed, evidence: files.length > 0 ? `${EVIDENCE}/${path}/` : undefined });
  }

  abandon(ids: string[], message: string): void {
    for (const id of ids) this.#add({ id, outcome: 'error', message, durationMs: 0 });
  }

  async decided(id: string): Promise<CheckReport> {
    let result: CheckResult | undefined;
    while (!(result = this.#decided.get(id))) await once(this.#decisions, id);
    return { result, evidence: this.#evidence.get(id) ?? [] };
  }

  /** All results. A check that left none could not tell, for the given reason. */
  close(reason: string): CheckResult[] {
    return this.#tracker.close(reason);
  }

  #add(observed: CheckResult): void {
    this.#tracker.add(observed);
    const { id } = observed;
    if (this.#cannotWait.has(id) && !this.#decided.has(id)) this.#announce(this.#parts.decide(observed, []));
  }

  #announce(result: CheckResult): void {
    this.#decided.set(result.id, result);
    this.#decisions.emit(result.id);
  }
}
