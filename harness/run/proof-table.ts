import { table } from '../report/markdown.ts';
import { seconds } from '../report/text.ts';
import { findFault } from './change-choice.ts';
import { isProven } from './proof.ts';
import type { Proven } from './prove.ts';

export function verdictOf(proven: Proven): string {
  return isProven(proven) ? 'proven' : 'NOT PROVEN';
}

/** Two tables in Markdown: of the faults, and of the controls. */
export function proofTables(all: Proven[]): string[] {
  const row = (proven: Proven, name: string, ...cells: (number | string)[]): string[] => [
    name,
    proven.target,
    verdictOf(proven),
    ...cells.map(String),
    seconds(proven.durationMs),
  ];
  const faults = all
    .filter((one) => 'red' in one)
    .map((one) => {
      const { id, red, blocked, slowestMs, sharedWith = [] } = one;
      const name = `${id}${findFault(id).selfTest ? ' (self-test)' : ''}`;
      return row(one, name, red.length, blocked.length, seconds(slowestMs), sharedWith.length);
    });
  const controls = all
    .filter((one) => 'control' in one)
    .map((one) => row(one, one.id, one.kept.length, one.excepted.length));
  return [
    ...table(['Fault', 'Target', 'Verdict', 'Checks red', 'Blocked', 'Slowest red', 'Other faults', 'Time'], faults),
    ...table(['Control', 'Target', 'Verdict', 'Outcomes kept', 'No verdict', 'Time'], controls),
  ];
}
