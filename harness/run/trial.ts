import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Check } from '../checks/check.ts';
import type { Connection } from '../checks/connection.ts';
import type { Selection } from '../checks/selection.ts';
import { isRunning, isStock, UNKNOWN_VERSION, type AnyTarget } from '../config/target.ts';
import { labelled } from '../diagnosis/labelled.ts';
import { redact } from '../report/secrets.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { messageOf } from '../engine/waiting.ts';
import type { Change } from '../faults/fault.ts';
import { NoSource } from '../images/image.ts';
import { throughRegistry } from '../images/registry.ts';
import { sourceOf } from '../images/source.ts';
import { FORMAT, type CheckResult, type Results } from '../report/results.ts';
import { writeResults } from '../report/store.ts';
import { folderOf } from '../report/target-folder.ts';
import { loadChecks } from '../runner/suites.ts';
import { examine } from './examination.ts';
import { fitPlan, planChecks } from './plan.ts';
import { shellWord } from './shell-word.ts';
import { borrowVenue, startVenue, type Venue } from './venue.ts';

/** One target, from its start to its stored results. */
export interface Trial {
  target: AnyTarget;
  /** The user did not name it, so having no source for it is no error. */
  optional?: boolean;
  change?: Change;
  faultId?: string;
  selection: Selection;
  /** The folders of the user's own checks. */
  suites?: string[];
  keep?: boolean;
}

export interface Surroundings {
  /** Opened when the first target needs it. */
  engine: () => Promise<Engine>;
  out: string;
  signal: AbortSignal;
  progressOf: (target: string) => Progress;
  onResult: (target: Results['target'], result: CheckResult) => void;
  onKept?: (target: string, connection: Connection) => void;
  /** The last word on the results before they are stored: a baseline, required checks. */
  review?: (results: Results) => Results;
}

function withDirections(result: CheckResult, { target, faultId }: Trial): CheckResult {
  if (!['failed', 'known-failure', 'error'].includes(result.outcome)) return result;
  const rerun = ['seatrial', 'run', ...target.rerun, ...(faultId ? ['--fault', faultId] : []), '--only', result.id];
  const lines = [
    result.message,
    ...(result.evidence === undefined ? [] : [labelled('evidence', `${folderOf(target.name)}/${result.evidence}`)]),
    labelled('rerun', rerun.map(shellWord).join(' ')),
  ];
  return { ...result, message: lines.join('\n') };
}

/** In the order of the suites, each with its title. Where a check has two results, the later stands. */
function inOrder(checks: Check[], results: CheckResult[]): CheckResult[] {
  return checks.flatMap(({ id, title }) => {
    const result = results.findLast((one) => one.id === id);
    return result ? [{ ...result, title }] : [];
  });
}

/** What is known of a target before its cluster has answered. */
function describe({ target, faultId: fault }: Trial): Results['target'] {
  const { name } = target;
  if (isRunning(target)) {
    return { name, distribution: target.address.platform, version: UNKNOWN_VERSION, origin: 'running' };
  }
  const { distribution, version } = target;
  return { name, distribution, version, fault, origin: isStock(target) ? 'stock' : 'own' };
}

function observed({ cluster, programs, described }: Venue): Partial<Results['target']> {
  const { connection, images, settings } = cluster;
  return {
    version: connection.version,
    kubeletVersion: connection.platform === 'kubernetes' ? connection.kubeletVersion : undefined,
    csiDriver: programs.mainDriver,
    images: [...images, ...programs.images],
    settings,
    ...described,
  };
}

/** Never throws for a target's own trouble: that is an `error` in its results, and the other targets go on. */
export async function runTrial(trial: Trial, around: Surroundings): Promise<Results> {
  const { change, keep, suites = [] } = trial;
  const { signal, engine } = around;
  const target = isRunning(trial.target) ? trial.target : (change?.target?.(trial.target) ?? trial.target);
  const progress = around.progressOf(target.name);
  const checks = await loadChecks(suites);
  let plan = planChecks(checks, target, trial.selection);
  const start = Date.now();
  const described = describe(trial);
  const evidenceDirectory = await mkdtemp(join(tmpdir(), 'seatrial-evidence-'));

  async function store(found: Pick<Results, 'checks' | 'notRun'>): Promise<Results> {
    const timing = { startedAt: new Date(start).toISOString(), durationMs: Date.now() - start };
    const results: Results = { format: FORMAT, target: described, ...timing, ...found };
    const reviewed = around.review?.(results) ?? results;
    await writeResults(around.out, reviewed, evidenceDirectory);
    return reviewed;
  }

  function onResult(result: CheckResult): void {
    // Reviewed at once, or a failure that the baseline accepts would first be announced as FAILED.
    const alone: Results = { format: FORMAT, target: described, checks: [withDirections(result, trial)] };
    for (const reviewed of (around.review?.(alone) ?? alone).checks) around.onResult(described, reviewed);
  }

  let venue: Venue | undefined;
  // After the results are stored, so that trouble here cannot lose them.
  await using _cleanUp = {
    async [Symbol.asyncDispose](): Promise<void> {
      const next = isRunning(target) ? 'the next run tries again' : 'run `seatrial clean`';
      await venue?.leave().catch((error: unknown) => progress.say(`${String(error)}; ${next}.`));
      await rm(evidenceDirectory, { recursive: true, force: true });
    },
  };
  if (plan.run.length === 0) return await store({ checks: inOrder(checks, plan.leftOut) });
  let results: CheckResult[];
  try {
    signal.throwIfAborted();
    if (trial.optional && !isRunning(target)) {
      // Only this makes a target "not run". A pull or a build that fails later is an error.
      const lack = await sourceOf(throughRegistry(await engine(), target.registry), target).catch((error: unknown) => {
        if (error instanceof NoSource) return error;
        throw error;
      });
      if (lack instanceof NoSource) return await store({ notRun: lack.message, checks: [] });
    }
    const onKept = keep ? (connection: Connection) => around.onKept?.(target.name, connection) : undefined;
    const visit = {
      needs: new Set(plan.run.flatMap((check) => check.needs)),
      change,
      engine,
      progress,
      signal,
      onKept,
    };
    venue = await (isRunning(target) ? borrowVenue(target, visit) : startVenue(target, visit));
    Object.assign(described, observed(venue));
    plan = fitPlan(plan, venue.cluster.connection);
    const found = await examine({
      ...venue,
      checks: plan.run,
      suites,
      change,
      evidenceDirectory,
      progress,
      signal,
      onResult,
      onUpgraded: ({ from, to }) => Object.assign(described, { version: to, upgradedFrom: from }),
    });
    results = found.map((result) => withDirections(result, trial));
  } catch (error) {
    const message = signal.aborted ? 'The run was interrupted.' : redact(messageOf(error));
    results = plan.run.map(({ id }) => ({ id, outcome: 'error', message, durationMs: 0 }));
  }
  return await store({ checks: inOrder(checks, [...plan.leftOut, ...results]) });
}
