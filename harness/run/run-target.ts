import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Check } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import type { Selection } from '../sdk/selection.ts';
import { isExternal, isStock, UNKNOWN_VERSION, type AnyTarget, type Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Control } from '../sdk/control.ts';
import { labelled } from '../report/labelled.ts';
import { diskProbe } from '../process/disk.ts';
import { viewOf, type Engine } from '../containers/engine.ts';
import { messageOf } from '../process/errors.ts';
import { HealthMonitor } from '../process/health-monitor.ts';
import { ownedFolder, type OwnedFolder } from '../process/owned-folder.ts';
import type { Progress } from '../process/progress.ts';
import type { Change } from '../sdk/fault.ts';
import { ImageUnavailable } from '../containers/images/image.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { sourceOf } from '../distributions/node-images.ts';
import { debug, debugError, withDebugLog, type LogWriter } from '../process/debug-log.ts';
import { withTimeouts } from '../process/timeouts.ts';
import { FORMAT, type CheckResult, type Results } from '../report/results.ts';
import { holdSecret, withoutSecrets } from '../report/secrets.ts';
import { writeResults } from '../report/store.ts';
import { folderOf } from '../report/target-folder.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { runChecksOn } from './run-checks.ts';
import { fitPlan, planChecks } from './plan.ts';
import { shellWord } from './shell-word.ts';
import { externalEnvironment, startEnvironment, type Environment, type EnvironmentRequest } from './environment.ts';
import { guardHealth } from './health-guard.ts';

/** One target, from its start to its stored results. */
export interface TargetRun {
  target: AnyTarget;
  /** The user did not name it, so having no source for it is no error. */
  optional?: boolean;
  change?: Change;
  faultId?: string;
  /** In place of `change`. */
  control?: Control;
  selection: Selection;
  /** The folders of the user's own checks. */
  suites?: string[];
  keep?: boolean;
  /** Checks at once. Default: all. */
  concurrency?: number;
}

export interface Surroundings {
  /** Opened when the first target needs it. */
  engine: () => Promise<Engine>;
  out: string;
  signal: AbortSignal;
  progressOf: (target: string) => Progress;
  debugLogOf: (target: string) => LogWriter;
  onResult: (target: Results['target'], result: CheckResult) => void;
  /** For what the exit code must show, and the results cannot: a mistake of the user's, or results that were lost. */
  onTrouble: (error: Error) => void;
  onKept?: (target: string, connection: Connection) => void;
  /** The last word on the results before they are stored: a baseline, required checks. */
  review?: (results: Results) => Results;
}

type Found = Pick<Results, 'checks' | 'notRun'>;

const evidenceIn = ({ path }: OwnedFolder): string => join(path, 'evidence');

function withDirections(result: CheckResult, { target, faultId, control }: TargetRun): CheckResult {
  if (!['failed', 'known-failure', 'error'].includes(result.outcome)) return result;
  const changes = [...(faultId ? ['--fault', faultId] : []), ...(control ? ['--control', control.id] : [])];
  const rerun = ['seatrial', 'run', ...target.rerun, ...changes, '--only', result.id];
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
function describe({ target, faultId: fault, control }: TargetRun): Results['target'] {
  const { name } = target;
  if (isExternal(target)) {
    return { name, distribution: target.address.platform, version: UNKNOWN_VERSION, origin: 'running' };
  }
  const { distribution, version } = target;
  return { name, distribution, version, fault, control: control?.id, origin: isStock(target) ? 'stock' : 'own' };
}

function observed({ cluster, programs, described }: Environment): Partial<Results['target']> {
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

/** Why there is no source for the target, if there is none. A pull or a build that fails later is an error. */
async function lackOfSource(engine: Engine, target: Target): Promise<string | undefined> {
  try {
    await sourceOf(throughRegistry(engine, target.registry), target);
    return undefined;
  } catch (error) {
    if (error instanceof ImageUnavailable) return error.message;
    throw error;
  }
}

/** Never throws for a target's own trouble: that is an `error` in its results, and the other targets go on. */
export function runOneTarget(targetRun: TargetRun, around: Surroundings): Promise<Results> {
  const { name, timeouts = {} } = targetRun.target;
  return withDebugLog(around.debugLogOf(name), () => withTimeouts(timeouts, () => runTarget(targetRun, around)));
}

async function runTarget(targetRun: TargetRun, around: Surroundings): Promise<Results> {
  const { control, change = control, keep, concurrency, suites = [] } = targetRun;
  const target = isExternal(targetRun.target)
    ? targetRun.target
    : (change?.target?.(targetRun.target) ?? targetRun.target);
  const progress = around.progressOf(target.name);
  const checks = await loadChecks(suites);
  let plan = planChecks(checks, target, targetRun.selection);
  const start = Date.now();
  const described = describe(targetRun);
  const monitor = new HealthMonitor(around.signal);
  const { signal } = monitor;
  let folder: OwnedFolder | undefined;
  let environment: Environment | undefined;

  async function engine(): Promise<Engine> {
    const opened = await around.engine();
    monitor.watch(...opened.healthProbes);
    return viewOf(opened, { signal });
  }

  /** Secrets go first: a baseline has to match the keys that are stored. */
  function reviewed(results: Results): Results {
    const safe = withoutSecrets(results);
    return around.review?.(safe) ?? safe;
  }

  function reviewedAlone(result: CheckResult): CheckResult {
    return (
      reviewed({ format: FORMAT, target: described, checks: [withDirections(result, targetRun)] }).checks[0] ?? result
    );
  }

  async function openEnvironment(visit: EnvironmentRequest): Promise<Environment> {
    if (isExternal(target)) return externalEnvironment(target, visit);
    if (!control?.external) return startEnvironment(target, visit);
    return (await import('./control-environment.ts')).externalControlEnvironment(target, control, visit);
  }

  async function visit(): Promise<Found> {
    debug(
      'run',
      `${target.rerun.join(' ')}: ${plan.run.length} checks, with the time limits ${JSON.stringify(target.timeouts ?? {})}`,
    );
    if (plan.run.length === 0) return { checks: [] };
    signal.throwIfAborted();
    monitor.watch(diskProbe(tmpdir(), 'TMPDIR moves the temporary files.'));
    folder = await ownedFolder(tmpdir()).catch((cause: unknown) => {
      throw new Error(
        `No folder could be made in ${tmpdir()}: ${messageOf(cause)}. TMPDIR moves the temporary files.`,
        { cause },
      );
    });
    const notRun = targetRun.optional && !isExternal(target) ? await lackOfSource(await engine(), target) : undefined;
    if (notRun !== undefined) return { notRun, checks: [] };

    const onKept = keep ? (kept: Connection) => around.onKept?.(target.name, kept) : undefined;
    const needs = new Set(plan.run.flatMap((check) => check.needs));
    const means = { change, directory: folder.path, progress, signal };
    const wishes = { ...means, needs, engine, onKept };
    environment = await openEnvironment(wishes);
    const { connection } = environment.cluster;
    if (connection.platform === 'nomad') holdSecret(connection.token);
    Object.assign(described, observed(environment));
    plan = fitPlan(plan, connection);
    const found = await runChecksOn({
      ...environment,
      ...(await guardHealth(environment.cluster, monitor)),
      ...means,
      // Such a control was applied before seatrial connected.
      change: control?.external ? undefined : change,
      checks: plan.run,
      concurrency,
      suites,
      evidenceDirectory: evidenceIn(folder),
      // Reviewed at once, or a failure that the baseline accepts would first be announced as FAILED.
      onResult: (result) => around.onResult(described, reviewedAlone(result)),
      isAccepted: (result) => reviewedAlone(result).outcome === 'known-failure',
      onUpgraded: ({ from, to }) => Object.assign(described, { version: to, upgradedFrom: from }),
    });
    // Without directions of their own, the checks that were cut short share one line of the summary.
    const cause = signal.aborted ? messageOf(signal.reason) : undefined;
    return { checks: found.map((result) => (result.message === cause ? result : withDirections(result, targetRun))) };
  }

  async function couldNotTell(error: unknown): Promise<Found> {
    debugError(target.name, error);
    // A command that failed seldom knows that the engine has died, or that a disk is full.
    const trouble = await monitor.trouble();
    if (trouble === undefined && error instanceof UsageError) around.onTrouble(error);
    const message = trouble ?? messageOf(error);
    return { checks: plan.run.map(({ id }) => ({ id, outcome: 'error', message, durationMs: 0 })) };
  }

  async function store(results: Results): Promise<Results> {
    await writeResults(around.out, results, folder && evidenceIn(folder)).catch((cause: unknown) =>
      around.onTrouble(new Error(`The results of ${target.name} are lost. ${messageOf(cause)}`, { cause })),
    );
    return results;
  }

  function reportRemovalFailure(error: unknown): undefined {
    debugError('removal', error);
    progress.say(`The removal will be tried again: ${messageOf(error)}`);
  }

  let left: Promise<Results['leftovers']> | undefined;
  const leave = (): Promise<Results['leftovers']> =>
    (left ??= Promise.resolve(environment?.leave().catch(reportRemovalFailure)));
  await using _cleanUp = {
    async [Symbol.asyncDispose](): Promise<void> {
      await leave();
      await Promise.resolve(folder?.[Symbol.asyncDispose]()).catch(reportRemovalFailure);
    },
  };
  const { notRun, checks: found } = await visit()
    .catch(couldNotTell)
    .finally(() => monitor[Symbol.dispose]());
  if (environment?.remarks) described.settings = [...(described.settings ?? []), ...environment.remarks()];
  const results: Results = {
    format: FORMAT,
    target: described,
    startedAt: new Date(start).toISOString(),
    durationMs: Date.now() - start,
    ...(notRun === undefined ? { checks: inOrder(checks, [...plan.leftOut, ...found]) } : { notRun, checks: [] }),
  };
  // Before the removal, so that trouble there cannot lose them.
  const stored = await store(reviewed(results));
  const leftovers = await leave();
  return leftovers?.length ? await store(reviewed({ ...results, leftovers })) : stored;
}
