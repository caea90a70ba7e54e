import type { ClusterContext } from '../sdk/cluster-context.ts';
import type { Check } from '../sdk/check.ts';
import type { Deployment } from '../sdk/deployment.ts';
import type { Upgrade } from '../sdk/fixtures.ts';
import { messageOf } from '../process/errors.ts';
import type { Progress } from '../process/progress.ts';
import { unlessAborted } from '../process/waiting.ts';
import type { Change } from '../sdk/fault.ts';
import { currentDebugLog, debug } from '../process/debug-log.ts';
import { currentTimeouts } from '../process/timeouts.ts';
import { isFailing, type CheckResult } from '../report/results.ts';
import { counted } from '../report/text.ts';
import type { Command } from '../playwright/channel.ts';
import type { Input } from '../playwright/input.ts';
import { runPlaywright } from '../playwright/launch.ts';
import { fixturesForChange } from '../playwright/fixtures.ts';
import { loadChecks } from '../playwright/load-checks.ts';
import { planTests } from '../playwright/test-plan.ts';
import { planDeployment } from './deployment.ts';
import type { HealthGuard } from './health-guard.ts';
import { blocked, decideOutcome } from './outcome.ts';
import type { Programs } from './programs.ts';
import { ResultCollector } from './result-collector.ts';

/** Says why a cluster's nodes never became ready. It needs no pod. */
const READINESS = 'node-auth/nodes-register';
/** These run in its place, where the start has seen that the network's workloads cannot start. */
const WORKLOADS = { own: 'addons/own-workloads-start', system: 'addons/system-workloads-start' };

export interface CheckRun extends HealthGuard {
  checks: Check[];
  /** What goes to Playwright as it is. */
  settings: Pick<Input, 'target' | 'suites' | 'concurrency' | 'reporters' | 'reportsDirectory'>;
  programs: Programs;
  change?: Change;
  install: (context: ClusterContext) => Promise<void>;
  /** A private folder with a short path. */
  directory: string;
  evidenceDirectory: string;
  progress: Progress;
  /** Aborted at an interruption, and when the cluster has died. Its reason says which. */
  signal: AbortSignal;
  /** The result as it will be stored: redacted, and with the baseline applied. */
  asStored: (result: CheckResult) => CheckResult;
  onResult: (result: CheckResult) => void;
  onUpgraded: (upgrade: Upgrade) => void;
  /** Takes what the user's reporters printed. */
  onReporterOutput: (text: string) => void;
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

const isEarly = ({ needs }: Check): boolean => needs.includes('upgrade');

/** With `upgrades`, the cluster is upgraded after the checks that need `upgrade`, if none of them has asked for it. */
async function runChecks(work: CheckRun, deployment: Deployment, upgrades: boolean): Promise<CheckResult[]> {
  const { cluster, checks, settings, progress, signal, asStored } = work;
  const upgrade = upgradeOnce(work, deployment);
  const [before, after] = [{ ...cluster.connection }, { ...cluster.connection }];
  const groups = planTests(checks, await loadChecks([]));
  const results = new ResultCollector({
    ...work,
    groups,
    allChecks: await loadChecks(settings.suites),
    decide(observed, prerequisites) {
      const check = checks.find(({ id }) => id === observed.id);
      return decideOutcome(check ?? {}, observed, {
        release: check && isEarly(check) ? before : after,
        isAccepted: (failure) => asStored(failure).outcome === 'known-failure',
        prerequisites,
      });
    },
    onResult(result) {
      // The summary names the cause of a broken run once.
      if (!signal.aborted) work.onResult(asStored(result));
    },
  });
  async function endEarlyRound(): Promise<void> {
    try {
      if (upgrades) after.version = (await unlessAborted(signal, upgrade())).to;
    } catch (error) {
      const late = checks.filter((check) => !isEarly(check)).map(({ id }) => id);
      results.abandon(late, messageOf(error));
      throw error;
    }
  }
  const command: Command = {
    machines: cluster,
    upgrade,
    connection: async (early) => (early ? before : endEarlyRound().then(() => after)),
    blocked: async () => results.blocked(),
    report: (report) => results.report(report),
    abandon: async (ids, reason) => results.abandon(ids, reason),
    decided: (id) => results.decided(id).then(({ result, evidence }) => ({ result: asStored(result), evidence })),
    async print(text) {
      debug('check', `printed: ${text}`);
      progress.say(text.trimEnd());
    },
    log: currentDebugLog() ?? (() => {}),
  };
  const input = { ...settings, deployment, groups, checks: checks.map(({ id }) => id), timeouts: currentTimeouts() };
  const reason = await runPlaywright(input, command, work).then(({ stdout, stderr, failure }) => {
    if (settings.reporters.length > 0) work.onReporterOutput(`${stdout}${stderr}`);
    return `The check left no result. Playwright said:\n${stderr.slice(-3000).trim() || failure}`;
  }, messageOf);
  const all = results.close(reason);
  // A failure has been reported already, as a task of its own.
  if (!signal.aborted) await endEarlyRound().catch(() => {});
  return all;
}

async function runReadinessCheck(work: CheckRun, seen: string): Promise<CheckResult[]> {
  const { connection, addOns, brokenNetwork } = work.cluster;
  const cause = brokenNetwork ? WORKLOADS[brokenNetwork] : READINESS;
  const checks = (await loadChecks([])).filter(({ id }) => id === cause);
  const deployment = { ...planDeployment(new Set(), connection, 'witness'), addOns };
  const [result] = connection.platform === 'kubernetes' ? await runChecks({ ...work, checks }, deployment, false) : [];
  const message = `The cluster never became ready: ${seen}`;
  const others = work.checks.filter(({ id }) => id !== cause);
  if (result?.unstarted && result.outcome === 'skipped')
    return [result, ...others.map(({ id }): CheckResult => ({ id, outcome: 'error', message, durationMs: 0 }))];
  if (!result || !isFailing(result)) throw new Error(message);
  return [
    result,
    ...others.map(({ id }) => blocked<CheckResult>({ id, outcome: 'skipped', message: '', durationMs: 0 }, [cause])),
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
  signal.throwIfAborted();
  if (checks.length === 0) return [];

  // The results are the new release's, so a cluster of ours is upgraded even if no check asks. A user's is not.
  const upgrades = checks.some(isEarly) || (cluster.connection.capabilities.temporary && cluster.upgrade !== undefined);
  return progress.task(`Run ${counted(checks.length, 'check')}`, () => runChecks(work, deployment, upgrades));
}
