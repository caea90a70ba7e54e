import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Check } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import { isExternal, type AnyTarget, type Target } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import { viewOf, type Engine } from '../containers/engine.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { sourcesOf } from '../containers/images/sources.ts';
import { lackOfSource } from '../distributions/node-images.ts';
import { whyEngineCannotRun } from '../distributions/registry.ts';
import { debug, debugError } from '../process/debug-log.ts';
import { diskProbe } from '../process/disk.ts';
import { messageOf } from '../process/errors.ts';
import { HealthMonitor } from '../process/health-monitor.ts';
import { ownedFolder, type OwnedFolder } from '../process/owned-folder.ts';
import { FORMAT, type CheckResult, type Results } from '../report/results.ts';
import { holdSecret } from '../report/secrets.ts';
import { EVIDENCE, REPORTS } from '../report/target-folder.ts';
import { externalEnvironment, startEnvironment, type Environment, type EnvironmentRequest } from './environment.ts';
import { guardHealth } from './health-guard.ts';
import { fitPlan, needsOf, planChecks } from './plan.ts';
import { runChecksOn } from './run-checks.ts';
import { describeCluster, describeTarget, inOrder, reviewed, withEvidenceAndRerun } from './target-results.ts';
import type { RunContext, TargetRun } from './target-run.ts';

/** What checking a target has made. The caller removes it, also after a failure. */
export interface Made {
  folder?: OwnedFolder;
  environment?: Environment;
}

type Found = Pick<Results, 'checks' | 'notRun'>;

/** Why the target is not run on this machine, if it is not. For one that the user named, no source is an error. */
async function whyNotRun(engine: Engine, target: Target, isOptional: boolean | undefined): Promise<string | undefined> {
  const obstacle = whyEngineCannotRun(engine.info, target);
  if (obstacle !== undefined || !isOptional) return obstacle;
  return lackOfSource(sourcesOf(throughRegistry(engine, target.registry)), target);
}

async function openEnvironment(
  target: AnyTarget,
  { control }: TargetRun,
  request: EnvironmentRequest,
): Promise<Environment> {
  if (isExternal(target)) return externalEnvironment(target, request);
  if (!control?.external) return startEnvironment(target, request);
  return (await import('./control-environment.ts')).externalControlEnvironment(target, control, request);
}

function temporaryFolder(monitor: HealthMonitor): Promise<OwnedFolder> {
  const hint = 'TMPDIR moves the temporary files.';
  monitor.watch(diskProbe(tmpdir(), hint));
  return ownedFolder(tmpdir()).catch((cause: unknown) => {
    throw new Error(`No folder could be made in ${tmpdir()}: ${messageOf(cause)}. ${hint}`, { cause });
  });
}

/** Starts the target's cluster or connects to it, and runs the checks. Any trouble becomes an `error` of each check. */
export async function checkTarget(
  targetRun: TargetRun,
  context: RunContext,
  checks: Check[],
  made: Made,
): Promise<Found & Pick<Results, 'target'>> {
  const { control, change = control, keep, concurrency, suites = [], reporters = [] } = targetRun;
  const target = isExternal(targetRun.target)
    ? targetRun.target
    : (change?.target?.(targetRun.target) ?? targetRun.target);
  const progress = context.progressOf(target.name);
  let plan = planChecks(checks, target, targetRun.selection);
  const described = describeTarget(targetRun);
  using monitor = new HealthMonitor(context.signal);
  const { signal } = monitor;

  async function engine(): Promise<Engine> {
    const opened = await context.engine();
    monitor.watch(...opened.healthProbes);
    return viewOf(opened, { signal });
  }

  function asStored(result: CheckResult): CheckResult {
    const alone = [withEvidenceAndRerun(result, targetRun)];
    return reviewed({ format: FORMAT, target: described, checks: alone }, context).checks[0] ?? result;
  }

  async function startAndCheck(): Promise<Found> {
    const limits = JSON.stringify(target.timeouts ?? {});
    debug('run', `${target.rerun.join(' ')}: ${plan.run.length} checks, with the time limits ${limits}`);
    if (plan.run.length === 0) return { checks: [] };
    signal.throwIfAborted();
    const { path: directory } = (made.folder = await temporaryFolder(monitor));
    const notRun = isExternal(target) ? undefined : await whyNotRun(await engine(), target, targetRun.optional);
    if (notRun !== undefined) {
      if (!targetRun.optional) context.onTrouble(new Error(`${target.name} was not run: ${notRun}.`));
      return { notRun, checks: [] };
    }

    const onKept = keep ? (kept: Connection) => context.onKept?.(target.name, kept) : undefined;
    const needs = needsOf(plan.run, target);
    const common = { change, directory, progress, signal };
    const environment = await openEnvironment(target, targetRun, {
      ...common,
      checks: plan.run,
      needs,
      engine,
      onKept,
    });
    made.environment = environment;
    const { connection } = environment.cluster;
    if (connection.platform === 'nomad') holdSecret(connection.token);
    Object.assign(described, describeCluster(environment));
    plan = fitPlan(plan, connection);
    const found = await runChecksOn({
      ...environment,
      ...(await guardHealth(environment.cluster, monitor)),
      ...common,
      // Such a control was applied before seatrial connected.
      change: control?.external ? undefined : change,
      checks: plan.run,
      settings: { target: target.name, suites, concurrency, reporters, reportsDirectory: join(directory, REPORTS) },
      evidenceDirectory: join(directory, EVIDENCE),
      asStored,
      onResult: (result) => context.onResult(described, result),
      onReporterOutput: (text) => context.onReporterOutput?.(text),
      onUpgraded: ({ from, to }) => Object.assign(described, { version: to, upgradedFrom: from }),
    });
    // Without a rerun line each, the checks that were cut short share one line of the summary.
    const cause = signal.aborted ? messageOf(signal.reason) : undefined;
    return { checks: found.map((one) => (one.message === cause ? one : withEvidenceAndRerun(one, targetRun))) };
  }

  async function couldNotTell(error: unknown): Promise<Found> {
    debugError(target.name, error);
    // A command that failed seldom knows that the engine has died, or that a disk is full.
    const trouble = await monitor.trouble();
    if (trouble === undefined && error instanceof UsageError) context.onTrouble(error);
    const message = trouble ?? messageOf(error);
    return { checks: plan.run.map(({ id }) => ({ id, outcome: 'error', message, durationMs: 0 })) };
  }

  const { notRun, checks: found } = await startAndCheck().catch(couldNotTell);
  if (made.environment?.remarks) described.settings = [...(described.settings ?? []), ...made.environment.remarks()];
  if (notRun !== undefined) return { target: described, notRun, checks: [] };
  return { target: described, checks: inOrder(checks, [...plan.leftOut, ...found]) };
}
