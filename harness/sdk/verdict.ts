import type { Finding } from './finding.ts';

/** The opposite of the promise was observed, and the cluster is at fault. */
export class Failure extends Error {
  override readonly name = 'Failure';
  readonly findings: Finding[];
  /** The workloads that cannot start, where that is all that failed. Checks that do not need them are not blocked. */
  readonly unstarted: string[] | undefined;

  constructor(findings: Finding[], unstarted?: string[]) {
    super(findings.map((finding) => finding.summary).join('\n'));
    this.findings = findings;
    this.unstarted = unstarted;
  }
}

/** The check has no verdict on this cluster, through nobody's fault. */
export class NoVerdict extends Error {
  override readonly name = 'NoVerdict';
  readonly outcome: 'unsupported' | 'skipped';
  /** The workloads that cannot start here. A check that depends on this one, and needs one of them, cannot tell. */
  readonly unstarted: string[] | undefined;

  constructor(outcome: 'unsupported' | 'skipped', reason: string, unstarted?: string[]) {
    super(reason);
    this.outcome = outcome;
    this.unstarted = unstarted;
  }
}

/** The check has no verdict because of the failure of other checks, which report the cause. */
export class Blocked extends NoVerdict {
  readonly by: string[];

  constructor(by: string[], detail = '') {
    super('skipped', `Blocked by the failure of ${by.join(', ')}.\n${detail}`.trim());
    this.by = by;
  }
}

export function fail(finding: Finding, ...more: Finding[]): never {
  throw new Failure([finding, ...more]);
}

/** Fails when there is any finding. */
export function failOn(findings: Finding[]): void {
  if (findings.length > 0) throw new Failure(findings);
}

/** The platform or version has no such feature. Say what was seen in its place. */
export function unsupported(seen: string): never {
  throw new NoVerdict('unsupported', seen);
}

export function skipWithoutHook(name: string): never {
  skip(`It takes the hook \`${name}\`, and the target has none.`);
}

/** The promise is not safe to try, or not observable, on this cluster. */
export function skip(reason: string): never {
  throw new NoVerdict('skipped', reason);
}
