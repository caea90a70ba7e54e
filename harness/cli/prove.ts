import { join } from 'node:path';
import { allChecks } from '../../suites/index.ts';
import { defaultTargets } from '../config/catalogue.ts';
import { chooseTargets, requireStarted } from '../config/choice.ts';
import { didYouMean } from '../config/spelling.ts';
import type { DistributionName, Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import { requireControlFits } from '../run/control-choice.ts';
import { allControls } from '../../suites/index.ts';
import { fits, requireFits, usualUpgrade } from '../run/change-choice.ts';
import { allFaults } from '../../suites/index.ts';
import { serialize } from '../report/document.ts';
import { removeIfOurs, makeOutputFolder, writeWhole } from '../report/files.ts';
import { table } from '../report/markdown.ts';
import { acceptance } from '../run/acceptance.ts';
import type { Attempt, ControlAttempt, Proven } from '../run/prove.ts';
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

const idOf = (proven: Proven): string => ('fault' in proven ? proven.fault : proven.control).id;

function overview(all: Proven[]): string {
  const row = (proven: Proven, name: string, ...lists: string[][]): string[] => [
    name,
    proven.target.name,
    verdictOf(proven),
    ...lists.map(({ length }) => String(length)),
    seconds(proven.durationMs),
  ];
  const faults = all
    .filter((one) => 'fault' in one)
    .map((one) => row(one, `${one.fault.id}${one.fault.selfTest ? ' (self-test)' : ''}`, one.red, one.blocked));
  const controls = all.filter((one) => 'control' in one).map((one) => row(one, one.control.id, one.kept, one.excepted));
  return [
    ...(faults.length > 0 ? table(['Fault', 'Target', 'Verdict', 'Checks red', 'Blocked', 'Time'], faults) : []),
    ...(controls.length > 0
      ? table(['Control', 'Target', 'Verdict', 'Outcomes kept', 'No verdict', 'Time'], controls)
      : []),
  ].join('\n');
}

function requireKnown(ids: string[]): void {
  const known = [...allFaults, ...allControls].map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, known, '`seatrial list faults` and `seatrial list controls` show them all.');
  throw new UsageError(`There is no fault or control ${JSON.stringify(unknown)}. ${hint}`);
}

function stored(proven: Proven): object {
  if ('fault' in proven) {
    const { fault, target, ...proof } = proven;
    return { id: fault.id, target: target.name, ...proof };
  }
  const { control, target, ...proof } = proven;
  return { id: control.id, target: target.name, control: true, ...proof };
}

export async function prove(ids: string[], options: ProveOptions): Promise<number> {
  const { out, resume = false } = options;
  const selection = selectionOf(options, allChecks);
  const started = (written: string[], upgradeFrom?: string): Target[] =>
    chooseTargets(written, { config: options.config, timeoutScale: options.timeoutScale, upgradeFrom }).targets.map(
      (one) => requireStarted(one, '`prove`'),
    );
  const targets = options.target && started(options.target);
  const named = ids.length > 0;
  requireKnown(ids);
  const wanted = <T extends { id: string }>(all: T[]): T[] =>
    named ? [...new Set(ids)].flatMap((id) => all.filter((one) => one.id === id)) : all;
  const newest = (of: DistributionName, upgradeFrom?: string): Target[] =>
    started(
      defaultTargets().flatMap(({ distribution, written }) => (distribution === of ? written : [])),
      upgradeFrom,
    );
  const pairings = wanted(allFaults).map((fault) => {
    const fitting = targets?.filter((target) => fits(fault, target));
    if (named && fitting?.length === 0) for (const target of targets ?? []) requireFits(fault, target);
    return { fault, chosen: fitting ?? newest(fault.distributions[0], usualUpgrade(fault)) };
  });
  const controls = wanted(allControls).flatMap((control): ControlAttempt[] => {
    const fitting = targets?.filter(({ distribution }) => control.distributions.includes(distribution));
    if (named && fitting?.length === 0) for (const target of targets ?? []) requireControlFits(control, target);
    return (fitting ?? newest(control.distributions[0])).map((target) => ({ control, target }));
  });
  await preflight(targets ?? []);

  // Loaded only now, so that a mistake is reported at once.
  const [{ Session }, { ownChecks, prove: proveAll }] = await Promise.all([
    import('./session.ts'),
    import('../run/prove.ts'),
  ]);
  const faults = pairings.flatMap(({ fault, chosen }): Attempt[] => {
    const selected = chosen.map((target) => ({ fault, target })).filter((one) => ownChecks(one, selection).length > 0);
    if (named && selected.length === 0) throw new UsageError(`None of the checks that ${fault.id} breaks is selected.`);
    return selected;
  });
  // A control shows nothing of a few checks that never meet it. With --only or --skip, it has to be named.
  const isWhole = selection.only.length === 0 && selection.skip.length === 0;
  const attempts = [...faults, ...(named || isWhole ? controls : [])];
  if (attempts.length === 0) throw new UsageError('No fault breaks any of the selected checks on these targets.');
  await makeOutputFolder(out);
  const proofFile = join(out, 'proof.json');
  removeIfOurs(proofFile, /^\[\s*\{\s*"id": /);

  await using session = new Session(options);
  const { terminal, engine, signal, onTrouble } = session;
  const jobsThatFit = await session.prepareFor(attempts.map(({ target }) => target));
  const start = performance.now();
  const onProven = (proven: Proven): void => {
    const lines = [`${idOf(proven)} on ${proven.target.name}`, ...proven.objections.map((text) => `  ${text}`)];
    const colour = proven.objections.length === 0 ? 'green' : 'red';
    if (!signal.aborted) terminal.say(lines.join('\n'), { text: verdictOf(proven), colour });
  };
  const all = await proveAll(
    attempts,
    { selection, resume, jobs: options.jobs ?? jobsThatFit, concurrency: options.concurrency, onProven },
    {
      engine,
      signal,
      out,
      progressOf: (name) => terminal.progress(name),
      debugLogOf: (name) => session.logs.open(out, name),
      onResult: () => {},
      onTrouble,
      review: await acceptance(undefined),
    },
  );
  const unproven = all.filter(({ objections }) => objections.length > 0);
  await writeWhole(proofFile, serialize(all.map(stored)));
  terminal.say(
    `\n${overview(all)}\n${all.length - unproven.length} of ${all.length} proven in ${seconds(performance.now() - start)}.`,
  );
  if (unproven.length === 0) return await session.finish(0);
  return await session.finish(unproven.every(({ inDoubt }) => inDoubt) ? 3 : 1);
}
