import { isFailing, type CheckResult } from './results.ts';

const INSTALLED = /^cloud\/installed-/;
const STAND_IN = /^cloud\/.*-with-(shared|controller)-credentials$/;

/** Which cloud controller the verdicts are about. Empty if no check gave one on either. */
export function judgedCloudController(checks: CheckResult[]): string[] {
  const started = (ids: RegExp): CheckResult[] => checks.filter(({ id, leftOut }) => ids.test(id) && !leftOut);
  const [installed, standIn] = [INSTALLED, STAND_IN].map((ids) =>
    started(ids).some((check) => check.outcome === 'passed' || isFailing(check)),
  );
  if (installed) return [`Cloud controller judged: the installed one${standIn ? ", and seatrial's stand-in" : ''}.`];
  if (!standIn) return [];
  const tried = started(INSTALLED);
  const isAbsent = tried.length > 0 && tried.every(({ outcome }) => outcome === 'unsupported');
  return [`Cloud controller judged: only seatrial's stand-in.${isAbsent ? ' No installed one was found.' : ''}`];
}
