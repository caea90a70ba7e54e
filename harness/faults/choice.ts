import type { Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import type { Fault } from './fault.ts';
import { allFaults } from './index.ts';

export function findFault(id: string): Fault {
  const fault = allFaults.find((one) => one.id === id);
  if (!fault) throw new UsageError(`There is no fault ${JSON.stringify(id)}. \`seatrial list faults\` shows them all.`);
  return fault;
}

export function requireFits(fault: Fault, target: Target): void {
  if (fault.distributions.includes(target.distribution)) return;
  throw new UsageError(
    `The fault ${fault.id} can be made on ${fault.distributions.join(' or ')}, not on ${target.name}.`,
  );
}
