import { join } from 'node:path';
import { allChecks } from '../../suites/index.ts';
import { defaultTargets } from '../config/catalogue.ts';
import { chooseTargets, requireStarted } from '../config/choice.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import { findFault, fits, requireFits, usualUpgrade } from '../faults/choice.ts';
import { allFaults } from '../faults/index.ts';
import { serialize } from '../report/document.ts';
import { clearAway, makeOutputFolder, writeWhole } from '../report/files.ts';
import { table } from '../report/markdown.ts';
import { acceptance } from '../run/acceptance.ts';
import type { Attempt, Proven } from '../run/prove.ts';
import { preflight } from './preflight.ts';
import { selectionOf, type CheckingOptions } from './selection-options.ts';
import { seconds } from './terminal.ts';

export interface ProveOptions extends CheckingOptions {
  target?: string[];
  resume?: boolean;
}

function verdictOf({ objections }: Proven): string {
  return objections.length === 0 ? 'proven' : 'NOT PROVEN';
}

function overview(all: Proven[]): string {
  const rows = all.map((proven) => {
    const { fault, target, red, blocked, durationMs } = proven;
    const name = `${fault.id}${fault.selfTest ? ' (self-test)' : ''}`;
    return [name, target.name, verdictOf(proven), `${red.length}`, `${blocked.length}`, seconds(durationMs)];
  });
  const head = ['Fault', 'Target', 'Verdict', 'Checks red', 'Blocked', 'Time'];
  return table(head, rows).join('\n');
}

export async function prove(ids: string[], options: ProveOptions): Promise<number> {
  const { out, resume = false } = options;
  const selection = selectionOf(options, allChecks);
  const started = (written: string[], upgradeFrom?: string): Target[] =>
    chooseTargets(written, { config: options.config, upgradeFrom }).targets.map((one) =>
      requireStarted(one, '`prove`'),
    );
  const targets = options.target && started(options.target);
  const named = ids.length > 0;
  const pairings = (named ? [...new Set(ids)].map(findFault) : allFaults).map((fault) => {
    const fitting = targets?.filter((target) => fits(fault, target));
    if (named && fitting?.length === 0) for (const target of targets ?? []) requireFits(fault, target);
    const newest = defaultTargets().filter(({ distribution }) => distribution === fault.distributions[0]);
    return {
      fault,
      chosen:
        fitting ??
        started(
          newest.map(({ written }) => written),
          usualUpgrade(fault),
        ),
    };
  });
  await preflight(targets ?? []);

  // Loaded only now, so that a mistake is reported at once.
  const [{ Workbench }, { ownChecks, prove: proveAll }] = await Promise.all([
    import('./workbench.ts'),
    import('../run/prove.ts'),
  ]);
  const attempts = pairings.flatMap(({ fault, chosen }): Attempt[] => {
    const selected = chosen.map((target) => ({ fault, target })).filter((one) => ownChecks(one, selection).length > 0);
    if (named && selected.length === 0) throw new UsageError(`None of the checks that ${fault.id} breaks is selected.`);
    return selected;
  });
  if (attempts.length === 0) throw new UsageError('No fault breaks any of the selected checks on these targets.');
  await makeOutputFolder(out);
  const proofFile = join(out, 'proof.json');
  clearAway(proofFile, /^\[\s*\{\s*"id": /);

  await using bench = new Workbench();
  const { terminal, engine, signal, onTrouble } = bench;
  const room = await bench.admit(attempts.map(({ target }) => target));
  const start = performance.now();
  const onProven = (proven: Proven): void => {
    const lines = [`${proven.fault.id} on ${proven.target.name}`, ...proven.objections.map((text) => `  ${text}`)];
    const colour = proven.objections.length === 0 ? 'green' : 'red';
    if (!signal.aborted) terminal.say(lines.join('\n'), { text: verdictOf(proven), colour });
  };
  const all = await proveAll(
    attempts,
    { selection, resume, jobs: options.jobs ?? room, onProven },
    {
      engine,
      signal,
      out,
      progressOf: (name) => terminal.progress(name),
      onResult: () => {},
      onTrouble,
      review: await acceptance(undefined),
    },
  );
  const unproven = all.filter(({ objections }) => objections.length > 0);
  const proofs = all.map(({ fault, target, ...proof }) => ({ id: fault.id, target: target.name, ...proof }));
  await writeWhole(proofFile, serialize(proofs));
  terminal.say(
    `\n${overview(all)}\n${all.length - unproven.length} of ${all.length} proven in ${seconds(performance.now() - start)}.`,
  );
  if (unproven.length === 0) return await bench.conclude(0);
  return await bench.conclude(unproven.every(({ inDoubt }) => inDoubt) ? 3 : 1);
}
