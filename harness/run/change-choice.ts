import { allControls, allFaults } from '../../suites/index.ts';
import { didYouMean } from '../config/spelling.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Control } from '../sdk/control.ts';
import type { Fault } from '../sdk/fault.ts';
import { combineChanges } from './fault-sharing.ts';

export const allChanges = [...allFaults, ...allControls];

export const isFault = (change: Fault | Control): change is Fault => 'breaks' in change;

function find<T extends Fault | Control>(id: string, all: T[], what: string, hint: string): T {
  const found = all.find((one) => one.id === id);
  if (found) return found;
  const ids = all.map((one) => one.id);
  throw new UsageError(`There is no ${what} ${JSON.stringify(id)}. ${didYouMean(id, ids, hint)}`);
}

/** Several ids with commas between them give one fault that has them all. */
export function findFault(written: string): Fault {
  const ids = [...new Set(written.split(',').map((id) => id.trim()))];
  const faults = ids.map((id) => find(id, allFaults, 'fault', '`seatrial list faults` shows them all.'));
  return faults.reduce((one, other) => {
    const [first, ...more] = one.distributions.filter((name) => other.distributions.includes(name));
    if (!first) throw new UsageError(`The faults ${one.id} and ${other.id} are made on different distributions.`);
    return {
      ...combineChanges([one, other]),
      id: `${one.id},${other.id}`,
      title: `${one.title} ${other.title}`,
      distributions: [first, ...more],
      breaks: [...one.breaks, ...other.breaks],
      names: [...one.names, ...other.names],
      causes: [...one.causes, ...other.causes],
    };
  });
}

export const findControl = (id: string): Control =>
  find(id, allControls, 'control', '`seatrial list controls` shows them all.');
export const findChange = (id: string): Fault | Control =>
  find(id, allChanges, 'fault or control', '`seatrial list faults` and `seatrial list controls` show them all.');

export function fits({ distributions, upgraded }: Fault | Control, target: Target): boolean {
  return distributions.includes(target.distribution) && (!upgraded || target.upgradeFrom !== undefined);
}

export function requireFits(change: Fault | Control, target: Target): void {
  if (fits(change, target)) return;
  const subject = `The ${isFault(change) ? 'fault' : 'control'} ${change.id}`;
  throw new UsageError(
    change.distributions.includes(target.distribution)
      ? `${subject} comes with an upgrade, and ${target.name} has none. Give it upgradeFrom, or --upgrade-from.`
      : `${subject} can be made on ${change.distributions.join(' or ')}, not on ${target.name}.`,
  );
}
