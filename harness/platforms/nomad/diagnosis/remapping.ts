import { entryOf, type Report, type Step } from '../../../sdk/probe.ts';

/** What the kernel shows for an owner that a user namespace has no id for. */
const OVERFLOW_ID = 65_534;

/** Whether a task with remapped ids listed a directory whose owner lies outside its range. */
export function ownerIsUnmapped(report: Report, steps: Record<string, Step>): boolean {
  if (report.uidMap === '' || report.uidMap.startsWith('0 0 ')) return false;
  return Object.entries(steps).some(([name, { op }]) => op === 'list' && entryOf(report, name).uid === OVERFLOW_ID);
}
