import { execa } from 'execa';
import { parseManifests, type Manifest } from './manifests.ts';

export interface Release {
  chart: string;
  name: string;
  namespace: string;
  values: Record<string, unknown>;
}

/** Renders a chart. Helm never sees the cluster. */
export async function renderChart(helm: string, { chart, name, namespace, values }: Release): Promise<Manifest[]> {
  const { stdout } = await execa(helm, ['template', name, chart, '--namespace', namespace, '--values', '-'], {
    input: JSON.stringify(values),
  });
  return parseManifests(stdout);
}
