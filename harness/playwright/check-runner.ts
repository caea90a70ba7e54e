import type { Expect } from '@playwright/test';
import type { Check } from '../sdk/check.ts';
import type { Fixtures, Upgrade } from '../sdk/fixtures.ts';
import { verdictOfParts, type Part } from '../sdk/parts.ts';
import { Scope } from '../sdk/scope.ts';
import { observationOf } from './observation.ts';
import { isFailedOrError, type Observation } from '../report/results.ts';
import { debug, debugError } from '../process/debug-log.ts';
import { messageOf } from '../process/errors.ts';
import { notYet, waitFor, within } from '../process/waiting.ts';
import type { CheckReport, Command } from './channel.ts';
import type { MakeFixtures } from './fixtures.ts';
import type { Input } from './input.ts';
import { nodeRecords, withDenials } from './selinux-evidence.ts';
import { collectingSoftFailures } from './soft-assertions.ts';

interface Parts {
  input: Input;
  makeFixtures: MakeFixtures;
  command: Command;
  expect: Expect;
  /** The ids of this test's checks that need `upgrade`. */
  needUpgrade: string[];
}

/** What a check, or an observation that checks share through `once`, has gathered. */
interface Gathered {
  scope: Scope;
  advice: string[];
  /** The messages of the soft assertions that failed. */
  soft: string[];
  /** That of the shared observations that it used. */
  used: Gathered[];
  parts?: Part[];
  /** It has called `upgrade` or has ended, so it is done with the old release. */
  isReadyForUpgrade?: boolean;
}

function withUsed(own: Gathered): Gathered[] {
  return [...new Set([own, ...own.used.flatMap(withUsed)])];
}

/** Every wait has a limit of its own. This one only ends a hang. */
function unlessHung<T>(what: string, work: Promise<T>): Promise<T> {
  return within(what, { limit: 'check' }, work);
}

function cleanUp({ scope }: Gathered): Promise<string[]> {
  return unlessHung('the clean-up', scope.close()).catch((error: unknown) => [messageOf(error)]);
}

async function evidenceOf(all: Gathered[], hasPassed: boolean): Promise<CheckReport['evidence']> {
  const collecting = Promise.all(all.map(({ scope }) => scope.evidence(hasPassed)));
  const ofScopes = await unlessHung('the evidence', collecting).catch((error: unknown) => [
    new Map([['evidence.txt', `Could not be collected: ${messageOf(error)}\n`]]),
  ]);
  const files = new Map<string, string>();
  for (const [index, ofScope] of ofScopes.entries()) {
    for (const [file, text] of ofScope) files.set(files.has(file) ? `${index}-${file}` : file, text);
  }
  return [...files];
}

/** Runs the checks of one test, and the observations that they share. */
export class CheckRunner implements AsyncDisposable {
  /** Playwright ends a test at an unhandled error, while its checks go on. What they see from then on does not count. */
  isClosed = false;
  readonly #parts: Parts;
  readonly #started = new Map<string, Gathered>();
  readonly #shared = new Map<unknown, { gathered: Gathered; seen: Promise<unknown>; users: Set<string> }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async run(check: Check): Promise<CheckReport> {
    const { id } = check;
    const start = performance.now();
    debug('check', `${id}: started`);
    const own = this.#gatherFor(new Set([id]));
    this.#started.set(id, own);
    let observed = await this.#observe(check, own);
    const durationMs = Math.round(performance.now() - start);
    const all = withUsed(own);
    const evidence = await evidenceOf(all, !isFailedOrError(observed));
    // Only a check that keeps a log had something run on a node.
    if (isFailedOrError(observed) && evidence.some(([file]) => file.endsWith('.log'))) {
      const startedAt = performance.timeOrigin + start;
      evidence.push(...(await nodeRecords(this.#fixtures(check, own))));
      observed = withDenials(observed, evidence, startedAt);
    }
    const leftovers = await cleanUp(own);
    own.isReadyForUpgrade = true;
    const advice = [...all.flatMap((one) => one.advice), ...leftovers.map((why) => `Clean-up failed: ${why}`)];
    const csiDriver = [...new Set(all.flatMap(({ scope }) => [...scope.drivers]))].sort().join(', ') || undefined;
    debug('check', `${id}: ${observed.outcome} (${durationMs} ms): ${observed.message}`);
    const parts = own.parts?.map(({ name, outcome, message }) => ({ name, outcome, message }));
    return {
      result: { id, ...observed, durationMs, advice: advice.length > 0 ? advice : undefined, csiDriver, parts },
      evidence,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.#shared.values()].map(({ gathered }) => cleanUp(gathered)));
  }

  /** A shared observation gives up only when no check that waits for it has a chance left. */
  #gatherFor(users: Set<string>): Gathered {
    return { scope: new Scope(() => this.#areBlocked(...users)), advice: [], soft: [], used: [] };
  }

  async #areBlocked(...ids: string[]): Promise<boolean> {
    const blocked = await this.#parts.command.blocked();
    return ids.every((id) => blocked.includes(id));
  }

  async #observe(check: Check, own: Gathered): Promise<Observation> {
    const soft = (): string[] => withUsed(own).flatMap((one) => one.soft);
    try {
      // They run one by one, so each would wait out the same cause again.
      if (check.disruptive && (await this.#areBlocked(check.id))) throw new Error('It was not started.');
      const running = collectingSoftFailures(own.soft, () => check.run(this.#fixtures(check, own)));
      const message = await unlessHung('the check to end', running);
      return soft().length === 0 ? { outcome: 'passed', message } : observationOf(check, undefined, soft());
    } catch (thrown) {
      const observed = observationOf(check, thrown ?? String(thrown), soft());
      if (observed.outcome === 'error') debugError(check.id, thrown);
      return observed;
    }
  }

  #fixtures(check: Check, gathered: Gathered): Fixtures {
    const { input, makeFixtures, expect } = this.#parts;
    return makeFixtures(gathered.scope, {
      expect,
      advise: (text) => void gathered.advice.push(text),
      selected: (other) => input.checks.includes(other),
      upgrade: () => this.#upgrade(gathered),
      once: (observe) => this.#once(check, gathered, observe),
      async parts(names, judge) {
        const observe = async (name: string): Promise<Part> => {
          try {
            return { name, outcome: 'passed', message: await judge(name) };
          } catch (thrown) {
            return { name, ...observationOf(check, thrown ?? String(thrown)) };
          }
        };
        return verdictOfParts((gathered.parts = await Promise.all(names.map(observe))));
      },
    });
  }

  async #upgrade(caller: Gathered): Promise<Upgrade> {
    caller.isReadyForUpgrade = true;
    const isReady = (id: string): boolean => {
      const own = this.#started.get(id);
      return own !== undefined && withUsed(own).some(({ isReadyForUpgrade }) => isReadyForUpgrade);
    };
    const look = (): unknown => {
      const busy = this.#parts.needUpgrade.filter((id) => !isReady(id));
      return busy.length === 0 || notYet(busy.join(', '));
    };
    await waitFor('the other checks to be done with the old release', look, { limit: 'check' });
    return this.#parts.command.upgrade();
  }

  #once<T>(check: Check, user: Gathered, observe: (fixtures: Fixtures) => Promise<T>): Promise<T> {
    let shared = this.#shared.get(observe);
    if (!shared) {
      const users = new Set<string>();
      const gathered = this.#gatherFor(users);
      const seen = collectingSoftFailures(gathered.soft, async () => observe(this.#fixtures(check, gathered)));
      shared = { gathered, users, seen };
      this.#shared.set(observe, shared);
    }
    shared.users.add(check.id);
    user.used.push(shared.gathered);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Stored under the very function that made it.
    return shared.seen as Promise<T>;
  }
}
