import type { ClusterContext } from '../sdk/cluster-context.ts';
import type { Check } from '../sdk/check.ts';
import type { Deployment } from '../sdk/deployment.ts';
import type { Upgrade } from '../sdk/fixtures.ts';
import { attempt } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import type { Progress } from '../process/progress.ts';
import { unlessAborted } from '../process/waiting.ts';
import type { Change } from '../sdk/fault.ts';
import { currentDebugLog } from '../process/debug-log.ts';
import { currentTimeouts } from '../process/timeouts.ts';
import type { CheckResult } from '../report/results.ts';
import { runPlaywright } from '../playwright/launch.ts';
import { fixturesForChange } from '../playwright/fixtures.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { planDeployment } from './deployment.ts';
import { blocked, DependencyTracker } from './dependency-tracker.ts';
import type { Programs } from './programs.ts';
import type { HealthGuard } from './health-guard.ts';

/** Says why a cluster's nodes never became ready. It needs no pod. */
const READINESS = 'node-auth/nodes-register';

export interface CheckRun extends HealthGuard {
  checks: Check[];
  /** The folders of the user's own checks. */
  suites: string[];
  programs: Programs;
  change?: Change;
  install: (context: ClusterContext) => Promise<void>;
  /** A private folder with a short path. */
  directory: string;
  evidenceDirectory: string;
  progress: Progress;
  /** Aborted at an interruption, and when the cluster has died. Its reason says which. */
  signal: AbortSignal;
  onResult: (result: CheckResult) => void;
  /** Whether the baseline accepts this failure. */
  isAccepted: (result: CheckResult) => boolean;
  /** Checks at once. Default: all. */
  concurrency?: number | undefined;
  onUpgraded: (upgrade: Upgrade) => void;
}

/** Upgrades the cluster at the first call. */
function upgradeOnce(
  { cluster, change, progress, excusing, onUpgraded }: CheckRun,
  deployment: Deployment,
): () => Promise<Upgrade> {
  let upgraded: Promise<Upgrade> | undefined;
  return () =>
    (upgraded ??= progress.task('Upgrade the cluster', async () => {
      if (!cluster.upgrade) throw new Error("There is nothing to upgrade to: add `upgrade` to the check's needs.");
      const upgrade = { from: cluster.connection.version, to: await cluster.upgrade() };
      await excusing(async () =>
        change?.upgraded?.(await fixturesForChange({ connection: cluster.connection, machines: cluster, deployment })),
      );
      onUpgraded(upgrade);
      return upgrade;
    }));
}

interface Round {
  ids: string[];
  deployment: Deployment;
  upgrade: () => Promise<Upgrade>;
  /** The cluster's version, where it is no longer the one that it started with. */
  version?: string;
}

async function runChecks(work: CheckRun, { ids, deployment, upgrade, version }: Round): Promise<CheckResult[]> {
  const { cluster, directory, evidenceDirectory, suites, signal, concurrency } = work;
  const connection = { ...cluster.connection, ...(version !== undefined && { version }) };
  // The summary names the cause of a broken run once.
  const tracker = new DependencyTracker(
    await loadChecks(suites),
    ids,
    (result) => {
      if (!signal.aborted) work.onResult(result);
    },
    work.isAccepted,
  );
  async function report(result: CheckResult): Promise<void> {
    const confirmed = await work.confirm(result);
    if (confirmed) tracker.add(confirmed);
  }
  const reason = await runPlaywright(
    { connection, deployment, checks: ids, suites, evidenceDirectory, concurrency, timeouts: currentTimeouts() },
    {
      machines: cluster,
      report,
      blocked: () => Promise.resolve(tracker.blocked()),
      upgrade,
      log: currentDebugLog() ?? (() => {}),
    },
    { directory, node: (args, env) => attempt(process.execPath, args, { env, signal }) },
  ).then((output) => `The check left no result. Playwright said:\n${output}`, messageOf);
  return tracker.close(reason);
}

async function runReadinessCheck(work: CheckRun, seen: string): Promise<CheckResult[]> {
  const { connection } = work.cluster;
  const round = { ids: [READINESS], deployment: planDeployment(new Set(), connection, 'witness') };
  const onKubernetes = connection.platform === 'kubernetes';
  const [verdict] = onKubernetes
    ? await runChecks(work, { ...round, upgrade: upgradeOnce(work, round.deployment) })
    : [];
  if (verdict?.outcome !== 'failed') throw new Error(`The cluster never became ready: ${seen}`);
  const others = work.checks.filter(({ id }) => id !== READINESS);
  return [
    verdict,
    ...others.map(({ id }) => blocked({ id, outcome: 'skipped', message: '', durationMs: 0 }, [READINESS])),
  ];
}

/** Brings the fault or the control, if any, and what the checks need into a running cluster, and runs them. */
export async function runChecksOn(work: CheckRun): Promise<CheckResult[]> {
  const { cluster, checks, programs, change, progress, signal } = work;
  if (cluster.notReady !== undefined) return runReadinessCheck(work, cluster.notReady);

  const deployment = await progress.task('Load images into the nodes', () => programs.loadInto(cluster));
  const context = { connection: cluster.connection, machines: cluster, deployment };
  const { apply } = change ?? {};
  if (apply) {
    const applying = progress.task('Change the cluster', () =>
      work.excusing(async () => apply(await fixturesForChange(context))),
    );
    await unlessAborted(signal, applying);
  }
  await unlessAborted(signal, work.install(context));

  const upgrade = upgradeOnce(work, deployment);
  const run = async (some: Check[], version?: string): Promise<CheckResult[]> => {
    if (some.length === 0) return [];
    signal.throwIfAborted();
    const round = { ids: some.map(({ id }) => id), deployment, upgrade, version };
    return progress.task(`Run ${some.length} check${some.length === 1 ? '' : 's'}`, () => runChecks(work, round));
  };
  const early = checks.filter(({ needs }) => needs.includes('upgrade'));
  const late = checks.filter((check) => !early.includes(check));
  // The results are the new release's, so a cluster of ours is upgraded even if no check asks. A user's is not.
  if (early.length === 0 && (!cluster.connection.capabilities.temporary || !cluster.upgrade)) return run(late);
  const first = await run(early);
  const rest = await unlessAborted(signal, upgrade())
    .then(({ to }) => run(late, to))
    .catch((error: unknown) =>
      late.map(({ id }): CheckResult => ({ id, outcome: 'error', message: messageOf(error), durationMs: 0 })),
    );
  return [...first, ...rest];
}
