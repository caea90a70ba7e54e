import semver from 'semver';
import { defaultTargets } from '../config/catalogue.ts';
import { isExternal, type AnyTarget } from '../config/target.ts';
import { UsageError } from '../process/usage-error.ts';
import { platformFor } from '../distributions/registry.ts';
import type { Progress } from '../process/progress.ts';
import { helmProgram } from '../containers/images/helm.ts';
import { ImageUnavailable } from '../containers/images/image.ts';
import { manifestsOf } from '../../suites/cloud/spec/chart.ts';
import { UnusableSource } from '../../suites/cloud/spec/manifests.ts';
import { controllerSpecIn } from '../../suites/cloud/spec/controller-spec.ts';

/** Renders the target's own cloud controller, if it has one, so that a mistake in it costs no cluster. */
export async function requireUsableCloudSource(
  target: AnyTarget,
  progress: Progress,
  signal?: AbortSignal,
): Promise<void> {
  const source = target.cloudController;
  if (!source) return;
  const known = isExternal(target) ? null : semver.valid(target.version, { loose: true });
  const version = known ?? defaultTargets().find((stock) => platformFor(stock) === 'kubernetes')?.version ?? '';
  try {
    const helm = source.chart === undefined ? undefined : await helmProgram(progress, signal);
    controllerSpecIn(await manifestsOf(source, { helm, version }), source);
  } catch (error) {
    if (!(error instanceof UnusableSource || error instanceof ImageUnavailable)) throw error;
    // The cluster's version may well be one that the chart accepts.
    if (known === null && error.message.includes('chart requires kubeVersion')) return;
    const origin = [source.chart ?? [], source.manifests].flat().join(', ');
    const where = error.message.includes(origin) ? '' : ` (${origin})`;
    const lack = error instanceof ImageUnavailable ? 'A chart is rendered with helm: put it on PATH. ' : '';
    throw new UsageError(`The cloud controller of ${target.name}${where} cannot be used. ${lack}${error.message}`);
  }
}
