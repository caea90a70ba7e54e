import { previousMinor } from '../config/catalogue.ts';
import { didYouMean } from '../config/spelling.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Fault } from '../sdk/fault.ts';
import { allFaults } from '../../suites/index.ts';

export function findFault(id: string): Fault {
  const fault = allFaults.find((one) => one.id === id);
  if (fault) return fault;
  const hint = didYouMean(
    id,
    allFaults.map((one) => one.id),
    '`seatrial list faults` shows them all.',
  );
  throw new UsageError(`There is no fault ${JSON.stringify(id)}. ${hint}`);
}

export function fits(fault: Fault, target: Target): boolean {
  return fault.distributions.includes(target.distribution) && (!fault.upgraded || target.upgradeFrom !== undefined);
}

export function requireFits(fault: Fault, target: Target): void {
  if (fits(fault, target)) return;
  throw new UsageError(
    fault.distributions.includes(target.distribution)
      ? `The fault ${fault.id} comes with an upgrade, and ${target.name} has none. Give it upgradeFrom, or --upgrade-from.`
      : `The fault ${fault.id} can be made on ${fault.distributions.join(' or ')}, not on ${target.name}.`,
  );
}

/** The minor that the newest release of the fault's first distribution is upgraded from, if the fault takes an upgrade. */
export function usualUpgrade({ upgraded, distributions }: Fault): string | undefined {
  return upgraded && previousMinor(distributions[0]);
}
