import { entryOf, type Report, type Step } from '../../../sdk/probe.ts';

/** What the kernel shows for an owner that a user namespace has no id for. */
const OVERFLOW_ID = 65_534;

export function isRemapped({ uidMap }: Report): boolean {
  return uidMap !== '' && !uidMap.startsWith('0 0 ');
}

/** Whether a task with remapped ids listed a directory whose owner lies outside its range. */
export function ownerIsUnmapped(report: Report, steps: Record<string, Step>): boolean {
  if (!isRemapped(report)) return false;
  return Object.entries(steps).some(([name, { op }]) => op === 'list' && entryOf(report, name).uid === OVERFLOW_ID);
}

export const PRIVILEGED_IS_REFUSED = /privileged mode is incompatible with user namespaces/i;
export const USERNS_FIX = 'Set userns_mode = "host" in the Docker config of each task of the plugin.';
