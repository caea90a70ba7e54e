import { didYouMean } from '../config/spelling.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Control } from '../sdk/control.ts';
import { allControls } from '../../suites/index.ts';

export function findControl(id: string): Control {
  const control = allControls.find((one) => one.id === id);
  if (control) return control;
  const ids = allControls.map((one) => one.id);
  const hint = didYouMean(id, ids, '`seatrial list controls` shows them all.');
  throw new UsageError(`There is no control ${JSON.stringify(id)}. ${hint}`);
}

export function requireControlFits({ id, distributions }: Control, target: Target): void {
  if (distributions.includes(target.distribution)) return;
  throw new UsageError(`The control ${id} can be made on ${distributions.join(' or ')}, not on ${target.name}.`);
}
