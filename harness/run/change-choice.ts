import { allControls, allFaults } from '../../suites/index.ts';
import { didYouMean } from '../config/spelling.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Control } from '../sdk/control.ts';
import type { Fault } from '../sdk/fault.ts';

export const allChanges = [...allFaults, ...allControls];

export const isFault = (change: Fault | Control): change is Fault => 'breaks' in change;

function find<T extends Fault | Control>(id: string, all: T[], what: string, hint: string): T {
  const found = all.find((one) => one.id === id);
  if (found) return found;
  const ids = all.map((one) => one.id);
  throw new UsageError(`There is no ${what} ${JSON.stringify(id)}. ${didYouMean(id, ids, hint)}`);
}

export const findFault = (id: string): Fault => find(id, allFaults, 'fault', '`seatrial list faults` shows them all.');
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
