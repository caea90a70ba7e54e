import type { Check } from '../sdk/check.ts';
import { isExternal, isStock, UNKNOWN_VERSION } from '../config/target.ts';
import { labelled } from '../report/labelled.ts';
import type { CheckResult, Results } from '../report/results.ts';
import { withoutSecrets } from '../report/secrets.ts';
import { folderOf } from '../report/target-folder.ts';
import type { Environment } from './environment.ts';
import { shellWord } from './shell-word.ts';
import type { RunContext, TargetRun } from './target-run.ts';

export function withEvidenceAndRerun(result: CheckResult, { target, faultId, control }: TargetRun): CheckResult {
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
export function inOrder(checks: Check[], results: CheckResult[]): CheckResult[] {
  return checks.flatMap(({ id, title }) => {
    const result = results.findLast((one) => one.id === id);
    return result ? [{ ...result, title }] : [];
  });
}

/** What is known of a target before its cluster has answered. */
export function describeTarget({ target, label, faultId: fault, control }: TargetRun): Results['target'] {
  const cloudSource = target.cloudController && (target.cloudController.chart === undefined ? 'manifests' : 'chart');
  const common = { name: target.name, label, cloudSource } as const;
  if (isExternal(target)) {
    return { ...common, distribution: target.address.platform, version: UNKNOWN_VERSION, origin: 'running' };
  }
  const { distribution, version } = target;
  return { ...common, distribution, version, fault, control: control?.id, origin: isStock(target) ? 'stock' : 'own' };
}

export function describeCluster({ cluster, programs, described }: Environment): Partial<Results['target']> {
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

/** Secrets go first: a baseline has to match the keys that are stored. */
export function reviewed(results: Results, { review }: RunContext): Results {
  const safe = withoutSecrets(results);
  return review?.(safe) ?? safe;
}
