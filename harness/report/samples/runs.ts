import { leastRule } from '../../sdk/index.ts';
import type { Finding } from '../../sdk/finding.ts';
import { describeFindings } from '../diagnosis-text.ts';
import type { CheckResult, Outcome, Results } from '../results.ts';

/** Made-up results for this folder's tests. */
export function check(id: string, outcome: Outcome, more: Partial<CheckResult> = {}): CheckResult {
  return { id, outcome, message: '', durationMs: 0, ...more };
}

export function failed(id: string, ...keys: string[]): CheckResult {
  const findings = keys.map((key) => ({ key, summary: `About ${key}.` }));
  return check(id, 'failed', { message: findings.map(({ summary }) => summary).join('\n'), findings });
}

export function failedWith(id: string, ...findings: Finding[]): CheckResult {
  return check(id, 'failed', { message: describeFindings(findings), findings });
}

/** A finding whose fix is a role and its binding. */
export function refused(account: string, verb: string, resource: string): Finding {
  const who = `system:serviceaccount:storage:${account}`;
  return {
    key: `refused: ${who} ${verb} ${resource}`,
    summary: `No volume was made: ${who} may not ${verb} ${resource}.`,
    facts: { who },
    fix: `Grant it this, and no more:\n${leastRule({ user: who, verb, apiGroup: '', resource })}`,
  };
}

/** `run('kind@1.34.3', …)` is a run of the target `kind-1.34`. */
export function run(release: string, checks: CheckResult[], target: Partial<Results['target']> = {}): Results {
  const [distribution = '', version = ''] = release.split('@');
  const name = `${distribution}-${version.split('.', 2).join('.')}`;
  return { format: 1, target: { name, distribution, version, ...target }, checks };
}

export const notSelected = { leftOut: 'not-selected' } as const;
export const otherPlatform = { leftOut: 'other-platform' } as const;
export const notRun: Results = { ...run('k3s@1.34.2+k3s1', []), notRun: 'No image of k3s can be had here.' };
