import type { CloudSource } from '../../../harness/sdk/index.ts';
import { asApplied, parseManifests, readManifests, UnusableSource, type ShippedObject } from './manifests.ts';

export interface Rendering {
  helm: string | undefined;
  /** The cluster's. Helm itself never sees the cluster. */
  version: string;
  /** On top of the source's files of values. */
  values?: Record<string, unknown>;
}

async function renderChart(chart: string, source: CloudSource, rendering: Rendering): Promise<ShippedObject[]> {
  const { helm, version, values = {} } = rendering;
  if (helm === undefined) throw new Error('The cloud checks render a chart: put helm, or micromamba, on PATH.');
  const options = [
    '--skip-tests',
    `--namespace=${namespaceOf(source)}`,
    `--kube-version=${version}`,
    // Helm reads this flag as a line of CSV.
    ...[...source.values, '-'].map((file) => `--values="${file.replaceAll('"', '""')}"`),
  ];
  // Loaded late: `list` loads every suite.
  const { execa } = await import('execa');
  const ran = await execa(helm, ['template', ...options, '--', source.release ?? 'release-name', chart], {
    input: JSON.stringify(values),
    reject: false,
  });
  if (ran.exitCode === undefined) throw new Error(`helm could not be run: ${ran.shortMessage}`);
  if (ran.failed) {
    const why = ran.stderr.replace(/^[^]*?Error: /, '').replace(/\s*Use --debug flag.*/, '');
    throw new UnusableSource(`The chart ${chart} does not render: ${why}`);
  }
  return parseManifests(ran.stdout, `What ${chart} renders`);
}

function namespaceOf(source: CloudSource): string {
  return source.namespace ?? 'kube-system';
}

/** Every object that the source would put into a cluster. */
export async function manifestsOf(source: CloudSource, rendering: Rendering): Promise<ShippedObject[]> {
  const rendered = source.chart === undefined ? [] : await renderChart(source.chart, source, rendering);
  return asApplied([...rendered, ...readManifests(source.manifests)], namespaceOf(source));
}
