import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Expect } from '@playwright/test';
import type { Check } from '../sdk/check.ts';
import type { Fixtures } from '../sdk/fixtures.ts';
import { Scope } from '../sdk/scope.ts';
import { judge } from '../run/outcome.ts';
import { debug, debugError } from '../process/debug-log.ts';
import { limitMs, limitText } from '../process/timeouts.ts';
import type { CheckResult } from '../report/results.ts';
import { EVIDENCE, evidencePathOf, folderOf } from '../report/target-folder.ts';
import type { Assignment } from './input.ts';
import type { Command } from './channel.ts';
import type { MakeFixtures } from './fixtures.ts';
import { collectingSoftFailures } from './soft-assertions.ts';

interface Parts {
  assignment: Assignment;
  makeFixtures: MakeFixtures;
  command: Command;
  expect: Expect;
}

/** What a check or a scene has gathered. A check's includes that of the scenes that it used. */
interface Trail {
  scope: Scope;
  advice: string[];
  /** The messages of the soft assertions that failed. */
  soft: string[];
  scenes: Trail[];
}

function flatten(trail: Trail): Trail[] {
  return [trail, ...trail.scenes.flatMap(flatten)];
}

async function isBlocked(command: Command, ...ids: string[]): Promise<boolean> {
  const blocked = await command.blocked();
  return ids.every((id) => blocked.includes(id));
}

/** Every wait has a limit of its own. This one only ends a hang. */
async function inTime<T>(work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new Error(`The check did not end within ${limitText('check')}.`)),
      limitMs('check'),
    );
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Runs the checks of one test, and the scenes that they share. */
export class CheckRunner implements AsyncDisposable {
  readonly #parts: Parts;
  readonly #scenes = new Map<unknown, { trail: Trail; seen: Promise<unknown>; users: Set<string> }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async run(check: Check): Promise<void> {
    const { command } = this.#parts;
    const start = performance.now();
    debug('check', `${check.id}: started`);
    const trail: Trail = { scope: new Scope(() => isBlocked(command, check.id)), advice: [], soft: [], scenes: [] };
    const verdict = await this.#verdict(check, trail);
    const durationMs = Math.round(performance.now() - start);
    const trails = [...new Set(flatten(trail))];
    const troubled = ['failed', 'known-failure', 'error'].includes(verdict.outcome);
    const evidence = await this.#saveEvidence(check, trails, !troubled);
    const leftovers = await trail.scope.close();
    const advice = [...trails.flatMap((one) => one.advice), ...leftovers.map((why) => `Clean-up failed: ${why}`)];
    const csiDriver = [...new Set(trails.flatMap(({ scope }) => [...scope.drivers]))].sort().join(', ');
    const result: CheckResult = {
      id: check.id,
      outcome: verdict.outcome,
      message: verdict.message,
      durationMs,
      findings: verdict.findings,
      advice: advice.length > 0 ? advice : undefined,
      evidence,
      csiDriver: csiDriver || undefined,
    };
    debug('check', `${check.id}: ${verdict.outcome} (${durationMs} ms): ${verdict.message}`);
    await command.report(result);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#scenes.values()].map(({ trail }) => trail.scope.close()));
  }

  async #verdict(check: Check, trail: Trail): Promise<Pick<CheckResult, 'outcome' | 'message' | 'findings'>> {
    const { assignment, command } = this.#parts;
    const soft = (): string[] => [...new Set(flatten(trail))].flatMap((one) => one.soft);
    try {
      // They run one by one, so each would wait out the same cause again.
      if (check.disruptive && (await isBlocked(command, check.id))) throw new Error('It was not started.');
      const message = await inTime(
        collectingSoftFailures(trail.soft, () => check.run(this.#fixtures(check.id, trail))),
      );
      return soft().length === 0
        ? { outcome: 'passed', message }
        : judge(check, undefined, assignment.connection, soft());
    } catch (thrown) {
      const judgment = judge(check, thrown ?? String(thrown), assignment.connection, soft());
      if (judgment.outcome === 'error') debugError(check.id, thrown);
      return judgment;
    }
  }

  #fixtures(id: string, trail: Trail): Fixtures {
    const { assignment, makeFixtures, command, expect } = this.#parts;
    return makeFixtures(trail.scope, {
      expect,
      advise: (text) => void trail.advice.push(text),
      selected: (other) => assignment.checks.includes(other),
      upgrade: () => command.upgrade(),
      once: (scene) => this.#once(id, trail, scene),
    });
  }

  #once<T>(id: string, user: Trail, scene: (fixtures: Fixtures) => Promise<T>): Promise<T> {
    let shared = this.#scenes.get(scene);
    if (!shared) {
      const users = new Set<string>();
      // A scene gives up only when no check that waits for it has a chance left.
      const trail: Trail = {
        scope: new Scope(() => isBlocked(this.#parts.command, ...users)),
        advice: [],
        soft: [],
        scenes: [],
      };
      shared = { trail, users, seen: collectingSoftFailures(trail.soft, async () => scene(this.#fixtures(id, trail))) };
      this.#scenes.set(scene, shared);
    }
    shared.users.add(id);
    user.scenes.push(shared.trail);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Stored under the very function that made it.
    return shared.seen as Promise<T>;
  }

  async #saveEvidence(check: Check, trails: Trail[], hasPassed: boolean): Promise<string | undefined> {
    const gathered = await Promise.all(trails.map(({ scope }) => scope.evidence(hasPassed)));
    const files = new Map<string, string>();
    for (const [index, ofScope] of gathered.entries()) {
      for (const [file, text] of ofScope) files.set(files.has(file) ? `${index}-${file}` : file, text);
    }
    if (files.size === 0) return undefined;
    const directory = join(this.#parts.assignment.evidenceDirectory, evidencePathOf(check.id));
    await mkdir(directory, { recursive: true });
    for (const [file, text] of files) await writeFile(join(directory, folderOf(file)), text);
    return `${EVIDENCE}/${evidencePathOf(check.id)}/`;
  }
}
