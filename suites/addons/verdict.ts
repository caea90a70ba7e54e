import { cannotStart, describeWorkload, Failure, isAmong, isHostLimit, NoVerdict } from '../../harness/sdk/index.ts';
import { titleOfWorkload } from '../../harness/sdk/index.ts';
import type { AddOn, Finding, WorkloadState } from '../../harness/sdk/index.ts';

export interface Observed extends WorkloadState {
  /** The end of the log of the container or task that fails. */
  lastLines?: string | undefined;
  /** A workload without its image, whose work this one may only be waiting for. */
  waitsFor?: string | undefined;
  /** What the findings of other checks would call it. */
  names: string[];
}

const CANNOT_CONNECT =
  /connection refused|no such host|no route to host|i\/o timeout|no endpoints|bad address|could not (connect|resolve)|no matches for kind|failed calling webhook/i;

export const lacksItsImage = (state: WorkloadState): boolean =>
  cannotStart(state) && state.problem?.kind === 'registry';

/** Whether its own words are those of a program that misses a server. */
export function missesAServer({ problem, lastLines = '' }: Observed): boolean {
  return (
    (problem?.kind === 'crash' || problem?.kind === 'refused') && CANNOT_CONNECT.test(`${problem.seen} ${lastLines}`)
  );
}

function findingOf(workload: Observed, addOn: AddOn | undefined): Finding {
  const { problem, instance, lastLines, kind } = workload;
  const title = titleOfWorkload(workload);
  const facts = {
    'add-on': addOn?.source,
    [kind === 'job' ? 'allocation' : 'pod']: kind === 'Pod' ? undefined : instance,
    seen: problem?.seen,
    log: lastLines,
    effect: addOn?.unfinished,
  };
  return {
    key: `${title}: ${problem?.key}`,
    summary: `${title} ${problem?.says}.`,
    facts: Object.fromEntries(Object.entries(facts).flatMap(([label, text]) => (text ? [[label, text]] : []))),
    fix: problem?.fix,
  };
}

function withoutItsImage(workload: Observed): string {
  if (workload.waitsFor) return `${describeWorkload(workload)}, and may only be waiting for ${workload.waitsFor}.`;
  return `${describeWorkload(workload)}. ${workload.problem?.fix}`;
}

/** Fails for what cannot start, and has no verdict where an image or the host is in the way. Otherwise says what is up. */
export function requireStarted(workloads: Observed[], addOns: AddOn[], advise: (text: string) => void): string {
  const stuck = workloads.filter(cannotStart);
  const excused = stuck.filter((one) => lacksItsImage(one) || one.waitsFor);
  const broken = stuck.filter((one) => !excused.includes(one) && !isHostLimit(one.lastLines ?? ''));
  const undecided = workloads.filter((one) => one.problem && !excused.includes(one) && !broken.includes(one));
  const described = undecided.map((one) => [describeWorkload(one), one.lastLines].filter(Boolean).join(':\n'));
  const addOnOf = (workload: Observed): AddOn | undefined => addOns.find((one) => isAmong(one.workloads, workload));
  const findings = broken.map((workload) => findingOf(workload, addOnOf(workload)));
  // A hook that has failed may have been deleted for it.
  const unfinished = stuck.length > 0 ? undefined : addOns.find((addOn) => addOn.unfinished)?.unfinished;
  if (unfinished)
    findings.push({ key: 'not installed', summary: unfinished, fix: 'Correct the hook that is named above.' });
  const unstarted = [...broken, ...excused].flatMap(({ names }) => names);

  for (const one of workloads) if (one.remark) advise(`${titleOfWorkload(one)} ${one.remark}.`);
  if (findings.length > 0) {
    for (const text of [...excused.map(withoutItsImage), ...described]) advise(text);
    throw new Failure(findings, unstarted);
  }
  if (excused.length > 0)
    throw new NoVerdict('skipped', [...excused.map(withoutItsImage), ...described].join('\n'), unstarted);
  if (undecided.length > 0) throw new Error(`A limit of the host got in the way: ${described.join('\n')}`);
  return `Up, or ended well: ${workloads.map(titleOfWorkload).join(', ')}.`;
}
