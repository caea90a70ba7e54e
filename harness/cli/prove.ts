import { join } from 'node:path';
import { allChecks } from '../../suites/index.ts';
import { seconds } from '../report/text.ts';
import { defaultTargets, previousMinor } from '../config/catalogue.ts';
import { requireStarted } from '../config/choice.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import { allChanges, findChange, fits, isFault, requireFits } from '../run/change-choice.ts';
import { serialize } from '../report/document.ts';
import { removeIfOurs, makeOutputFolder, writeWhole } from '../report/files.ts';
import { acceptance } from '../run/acceptance.ts';
import { isProven } from '../run/proof.ts';
import { proofTables, verdictOf } from '../run/proof-table.ts';
import type { Attempt, Proven } from '../run/prove.ts';
import type { Control } from '../sdk/control.ts';
import type { Fault } from '../sdk/fault.ts';
import { choose } from './choose.ts';
import { preflight } from './preflight.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';

export interface ProveOptions extends CheckingOptions {
  target?: string[];
  resume?: boolean;
}

type Pairing = { change: Fault | Control; chosen: Target[] };

/** The targets of each fault and control: those of `--target` that it fits, or else the newest of its first distribution. */
async function pairings(
  ids: string[],
  { target: written, config, timeoutScale }: ProveOptions,
  settle: (target: Target) => Promise<Target>,
): Promise<Pairing[]> {
  const started = async (names: string[], upgradeFrom?: string): Promise<Target[]> => {
    const { targets } = await choose(names, { config, timeoutScale, upgradeFrom });
    return Promise.all(targets.map((one) => settle(requireStarted(one, '`prove`'))));
  };
  const changes = ids.length > 0 ? [...new Set(ids)].map(findChange) : allChanges;
  const faultsFirst = changes.toSorted((a, b) => Number(isFault(b)) - Number(isFault(a)));
  if (written) {
    const targets = await started(written);
    return faultsFirst.map((change) => {
      const chosen = targets.filter((target) => fits(change, target));
      if (ids.length > 0 && chosen.length === 0) for (const target of targets) requireFits(change, target);
      return { change, chosen };
    });
  }
  const isNeeded = (target: Target): boolean =>
    changes.some(({ distributions }) => distributions[0] === target.distribution);
  const newest = await Promise.all(defaultTargets().filter(isNeeded).map(settle));
  return Promise.all(
    faultsFirst.map(async (change) => {
      const [target] = newest.filter(({ distribution }) => distribution === change.distributions[0]);
      return {
        change,
        chosen: target ? await started([target.written], change.upgraded && previousMinor(target)) : [],
      };
    }),
  );
}

export async function prove(ids: string[], options: ProveOptions): Promise<number> {
  const { out, resume = false } = options;
  const selection = selectionOf(options, allChecks);
  const asked = await pairings(ids, options, async (target) => target);
  if (options.target) await preflight([...new Set(asked.flatMap(({ chosen }) => chosen))]);

  // Loaded only now, so that a mistake is reported at once.
  const { Session } = await import('./session.ts');
  const { ownChecks, prove: proveAll } = await import('../run/prove.ts');
  const named = ids.length > 0;
  // A control shows nothing of a few checks that never meet it. With --only or --skip, it has to be named.
  const takesControls = named || (selection.only.length === 0 && selection.skip.length === 0);
  function attemptsOf({ change, chosen }: Pairing): Attempt[] {
    const selected = chosen.filter((target) =>
      isFault(change) ? ownChecks(change, target, selection).length > 0 : takesControls,
    );
    if (named && selected.length === 0)
      throw new UsageError(`None of the checks that ${change.id} breaks is selected.`);
    return selected.map((target) => ({ change, target }));
  }
  const targets = asked.flatMap(attemptsOf).map(({ target }) => target);
  if (targets.length === 0) throw new UsageError('No fault breaks any of the selected checks on these targets.');
  await makeOutputFolder(out);
  const proofFile = join(out, 'proof.json');
  removeIfOurs(proofFile, /^\[\s*\{\s*"id": /);

  await using session = new Session(options);
  const { terminal, signal } = session;
  // More than `run` takes, since each waits until the cores are idle.
  const jobsThatFit = await session.prepareFor(targets, 2);
  const attempts = (await pairings(ids, options, (target) => session.withSource(target))).flatMap(attemptsOf);
  const start = performance.now();
  const onProven = (proven: Proven): void => {
    const beside = proven.sharedWith ? `, beside ${proven.sharedWith.join(', ')}` : '';
    const lines = [`${proven.id} on ${proven.target}${beside}`, ...proven.objections.map((text) => `  ${text}`)];
    const colour = isProven(proven) ? 'green' : 'red';
    if (!signal.aborted) terminal.say(lines.join('\n'), { text: verdictOf(proven), colour });
  };
  const all = await proveAll(
    attempts,
    { selection, resume, share: !named, jobs: options.jobs ?? jobsThatFit, concurrency: options.concurrency, onProven },
    session.contextFor(out, await acceptance(undefined)),
  );
  const unproven = all.filter((one) => !isProven(one));
  await writeWhole(proofFile, serialize(all));
  terminal.say(
    `\n${proofTables(all).join('\n')}\n${all.length - unproven.length} of ${all.length} proven in ${seconds(performance.now() - start)}.`,
  );
  if (unproven.length === 0) return await session.finish(0);
  return await session.finish(unproven.every(({ inDoubt }) => inDoubt) ? 3 : 1);
}
