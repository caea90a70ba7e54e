import { join } from 'node:path';
import { expect, it } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { cloudSourceSchema } from '../sdk/cloud-source.ts';
import { resolveTarget } from '../config/catalogue.ts';
import type { Progress } from '../process/progress.ts';
import { requireUsableCloudSource } from './cloud-source.ts';

const progress: Progress = { say() {}, task: (_, work) => work() };
const CHART = 'apiVersion: v2\nname: acme\nversion: 1.0.0\n';
const pod = (flag: string) =>
  `{ kind: Pod, metadata: { name: p }, spec: { containers: [{ name: c, args: [${flag}] }] } }`;

/** A folder with Chart.yaml is given as a chart. */
function preflight(files: Record<string, string>, version = '1.34.3') {
  const folder = testFolder(files, 'a, "b" ').path;
  const values = 'mine.yaml' in files ? [join(folder, 'mine.yaml')] : [];
  const source = 'Chart.yaml' in files ? { chart: folder, values } : { manifests: [folder] };
  const target = { ...resolveTarget('kind'), version, cloudController: cloudSourceSchema.parse(source) };
  return requireUsableCloudSource(target, progress);
}

const fromValues = { 'Chart.yaml': CHART, 'templates/p.yaml': pod('{{ required "Give a flag." .Values.flag }}') };
const old = { 'Chart.yaml': `${CHART}kubeVersion: <1.30.0-0`, 'templates/p.yaml': pod('--cloud-provider=a') };

it.each<[Record<string, string>, string?]>([
  [{ ...fromValues, 'mine.yaml': 'flag: --cloud-provider=a' }],
  [{ 'Chart.yaml': CHART, 'charts/acme/Chart.yaml': CHART, 'charts/acme/templates/p.yaml': pod('--cloud-provider=a') }],
  [{ 'deep/p.yml': pod('--cloud-provider=a'), 'README.md': '{', 'kustomization.yaml': 'resources: [deep/p.yml]' }],
  [old, '1.29.4+k3s1'],
  [old, 'unknown'],
])('accepts %j', async (files, version) => {
  await expect(preflight(files, version)).resolves.toBeUndefined();
});

it.each<[Record<string, string>, RegExp]>([
  [fromValues, /does not render: .*Give a flag\.$/],
  [{ ...fromValues, 'mine.yaml': 'flag: --v=2' }, /no cloud controller/],
  [{ 'Chart.yaml': `${CHART}dependencies: [{ name: common, version: 1.0.0 }]` }, /helm dependency build/],
  [old, /requires kubeVersion/],
  [{ 'p.yaml': 'a: [' }, /p\.yaml:1: This is not valid YAML/],
  [{ 'kustomization.yaml': 'namespace: x\nresources: []' }, /kubectl kustomize/],
  [{}, /no object at all/],
])('refuses %j', async (files, message) => {
  await expect(preflight(files)).rejects.toMatchObject({ name: 'UsageError', message: expect.stringMatching(message) });
});
