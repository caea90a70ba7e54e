import { allChecks } from '../../suites/index.ts';
import type { Site } from '../checks/binding.ts';
import type { Check } from '../checks/check.ts';
import type { Deployment } from '../checks/deployment.ts';
import type { Cluster } from '../clusters/cluster.ts';
import type { Progress } from '../engine/progress.ts';
import type { Change } from '../faults/fault.ts';
import type { CheckResult } from '../report/results.ts';
import { runPlaywright } from '../runner/playwright.ts';
import { planDeployment } from './deployment.ts';
import { blocked, Ledger } from './ledger.ts';
import type { Programs } from './programs.ts';

/** Says why a cluster's nodes never became ready. It needs no pod. */
const READINESS = 'node-auth/nodes-register';

export interface Examination {
  cluster: Cluster;
  checks: Check[];
  programs: Programs;
  change?: Change;
  evidenceDirectory: string;
  progress: Progress;
  signal: AbortSignal;
  onResult: (result: CheckResult) => void;
}

async function install({ connection, ...rest }: Site): Promise<void> {
  if (connection.platform === 'kubernetes') {
    await (await import('../kubernetes/install.ts')).installOnKubernetes({ ...rest, connection });
  } else {
    await (await import('../nomad/install.ts')).installOnNomad({ ...rest, connection });
  }
}

/** A cluster cannot be blamed for what happened while one of its machines, or the engine, was gone. */
async function unlessMachineDied(cluster: Cluster, result: CheckResult): Promise<CheckResult> {
  if (result.outcome !== 'failed' && result.outcome !== 'error') return result;
  for (const { name } of cluster.connection.nodes) {
    const trouble = await cluster.exec(name, ['true']).then(
      ({ exitCode, stderr }) => (exitCode === 0 ? undefined : stderr),
      (error: unknown) => String(error),
    );
    if (trouble !== undefined) {
      return { ...result, outcome: 'error', findings: undefined, message: `The node ${name} is gone: ${trouble}` };
    }
  }
  return result;
}

async function runChecks(work: Examination, ids: string[], deployment: Deployment): Promise<CheckResult[]> {
  const { cluster, evidenceDirectory, signal } = work;
  const ledger = new Ledger(allChecks, ids, work.onResult);
  const output = await runPlaywright(
    { connection: cluster.connection, deployment, checks: ids, evidenceDirectory },
    {
      machines: cluster,
      report: async (result) => ledger.add(await unlessMachineDied(cluster, result)),
      isBlocked: (id) => Promise.resolve(ledger.isBlocked(id)),
    },
    signal,
  );
  return ledger.close(
    signal.aborted ? 'The run was interrupted.' : `The check left no result. Playwright said:\n${output}`,
  );
}

async function examineUnready(work: Examination, seen: string): Promise<CheckResult[]> {
  const nothing = planDeployment(new Set(), work.cluster.connection.nodes, 'witness');
  const onKubernetes = work.cluster.connection.platform === 'kubernetes';
  const [verdict] = onKubernetes ? await runChecks(work, [READINESS], nothing) : [];
  if (verdict?.outcome !== 'failed') throw new Error(`The cluster never became ready: ${seen}`);
  const others = work.checks.filter(({ id }) => id !== READINESS);
  return [
    verdict,
    ...others.map(({ id }) => blocked({ id, outcome: 'skipped', message: '', durationMs: 0 }, [READINESS])),
  ];
}

/** Brings the fault, if any, and what the checks need into a running cluster, and runs them. */
export async function examine(work: Examination): Promise<CheckResult[]> {
  const { cluster, checks, programs, change, progress } = work;
  if (cluster.notReady !== undefined) return examineUnready(work, cluster.notReady);

  const deployment = await progress.task('Load images into the nodes', () => programs.loadInto(cluster));
  const site = { connection: cluster.connection, machines: cluster, deployment };
  const { apply } = change ?? {};
  if (apply) await progress.task('Apply the fault', () => apply(site));
  await progress.task('Deploy what the checks need', () => install(site));
  const ids = checks.map(({ id }) => id);
  return progress.task(`Run ${ids.length} check${ids.length === 1 ? '' : 's'}`, () => runChecks(work, ids, deployment));
}
