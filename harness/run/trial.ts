import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { allChecks } from '../../suites/index.ts';
import type { Connection } from '../checks/connection.ts';
import type { Selection } from '../checks/selection.ts';
import { startCluster } from '../clusters/start.ts';
import type { Target } from '../config/target.ts';
import { labelled } from '../diagnosis/labelled.ts';
import { redact } from '../diagnosis/redaction.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { messageOf } from '../engine/waiting.ts';
import type { Change } from '../faults/fault.ts';
import { NoSource } from '../images/image.ts';
import { sourceOf } from '../images/source.ts';
import { FORMAT, type CheckResult, type Results } from '../report/results.ts';
import { folderOf, writeResults } from '../report/store.ts';
import { examine } from './examination.ts';
import { planChecks, platformFor } from './plan.ts';
import { gatherPrograms } from './programs.ts';

/** One target, from its start to its stored results. */
export interface Trial {
  target: Target;
  /** The user did not name it, so having no source for it is no error. */
  optional?: boolean;
  change?: Change;
  faultId?: string;
  selection: Selection;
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
  const rerun = ['seatrial run', target.written, ...(faultId ? ['--fault', faultId] : []), '--only', result.id];
  const lines = [
    result.message,
    ...(result.evidence === undefined ? [] : [labelled('evidence', `${folderOf(target.name)}/${result.evidence}`)]),
    labelled('rerun', rerun.join(' ')),
  ];
  return { ...result, message: lines.join('\n') };
}

/** In the order of the suites, each with its title. Where a check has two results, the later stands. */
function inOrder(results: CheckResult[]): CheckResult[] {
  return allChecks.flatMap(({ id, title }) => {
    const result = results.findLast((one) => one.id === id);
    return result ? [{ ...result, title }] : [];
  });
}

/** Never throws for a target's own trouble: that is an `error` in its results, and the other targets go on. */
export async function runTrial(trial: Trial, around: Surroundings): Promise<Results> {
  const { change, faultId, keep } = trial;
  const { signal } = around;
  const target = change?.target?.(trial.target) ?? trial.target;
  const progress = around.progressOf(target.name);
  const plan = planChecks(allChecks, target, trial.selection);
  const start = Date.now();
  const { name, distribution, version } = target;
  const described: Results['target'] = { name, distribution, version, fault: faultId };
  const evidenceDirectory = await mkdtemp(join(tmpdir(), 'seatrial-evidence-'));

  async function store(found: Pick<Results, 'checks' | 'notRun'>): Promise<Results> {
    const timing = { startedAt: new Date(start).toISOString(), durationMs: Date.now() - start };
    const results: Results = { format: FORMAT, target: described, ...timing, ...found };
    const reviewed = around.review?.(results) ?? results;
    await writeResults(around.out, reviewed, evidenceDirectory);
    return reviewed;
  }

  let removeCluster: (() => Promise<void>) | undefined;
  // After the results are stored, so that trouble here cannot lose them.
  await using _cleanUp = {
    async [Symbol.asyncDispose](): Promise<void> {
      await removeCluster?.().catch((error: unknown) => progress.say(`${String(error)}; run \`seatrial clean\`.`));
      await rm(evidenceDirectory, { recursive: true, force: true });
    },
  };
  if (plan.run.length === 0) return await store({ checks: inOrder(plan.leftOut) });
  let results: CheckResult[];
  try {
    signal.throwIfAborted();
    const engine = await around.engine();
    // Only this makes a target "not run". A pull or a build that fails later is an error.
    const lack = await sourceOf(engine, target).catch((error: unknown) => {
      if (error instanceof NoSource && trial.optional) return error;
      throw error;
    });
    if (lack instanceof NoSource) return await store({ notRun: lack.message, checks: [] });
    const needs = new Set(plan.run.flatMap((check) => check.needs));
    const programs = await gatherPrograms({ needs, change, platform: platformFor(distribution) }, { engine, progress });
    const cluster = await startCluster(target, { engine, progress, signal });
    if (keep) {
      engine.keep();
      around.onKept?.(name, cluster.connection);
    } else {
      removeCluster = () => progress.task('Remove the cluster', async () => cluster[Symbol.asyncDispose]());
    }
    Object.assign(described, {
      version: cluster.connection.version,
      csiDriver: programs.mainDriver,
      architecture: engine.architecture,
      images: [...cluster.images, ...programs.images],
      settings: cluster.settings,
    });
    const onResult = (result: CheckResult): void => {
      // Reviewed at once, or a failure that the baseline accepts would first be announced as FAILED.
      const alone: Results = { format: FORMAT, target: described, checks: [withDirections(result, trial)] };
      for (const reviewed of (around.review?.(alone) ?? alone).checks) around.onResult(described, reviewed);
    };
    const examination = { cluster, checks: plan.run, programs, change, evidenceDirectory, progress, signal, onResult };
    results = (await examine(examination)).map((result) => withDirections(result, trial));
  } catch (error) {
    const message = signal.aborted ? 'The run was interrupted.' : redact(messageOf(error), []);
    results = plan.run.map(({ id }) => ({ id, outcome: 'error', message, durationMs: 0 }));
  }
  return await store({ checks: inOrder([...plan.leftOut, ...results]) });
}
