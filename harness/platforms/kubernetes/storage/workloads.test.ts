import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { planDeployment } from '../../../run/deployment.ts';
import { Scope } from '../../../sdk/scope.ts';
import { storageState } from '../samples/storage-state.ts';
import { KubernetesWorkloads } from './workloads.ts';

const REPORT = gzipSync(JSON.stringify({ uid: 0, gid: 0, groups: [], uidMap: '', results: [] })).toString('base64');
const connection = { platform: 'kubernetes', nodes: [{ name: 'a' }], run: 'run', capabilities: {} };
const deployment = { ...planDeployment(new Set(), connection, 'witness'), images: { probe: 'probe:1' } };
const statusOf = (phase, state) => ({ phase, containerStatuses: [{ state }] });

test.each([
  ['ran its steps', 'Succeeded', { exitCode: 0, message: REPORT }, /^reported on a$/],
  ['had been stopped', 'Succeeded', { exitCode: 0, message: 'stopped' }, /^workload-was-stopped$/],
  ['had been killed', 'Failed', { exitCode: 137, reason: 'Error' }, /^workload-was-stopped$/],
  ['ran out of memory', 'Failed', { exitCode: 137, reason: 'OOMKilled' }, /^error: The probe did not run/],
  ['could not write its report', 'Failed', { exitCode: 1, reason: 'Error' }, /^error: The probe did not run/],
])('a held pod that seems to run until it is let go on, and %s', async (_, phase, terminated, expected) => {
  const pod = { spec: { nodeName: 'a' }, status: statusOf('Running', { running: {} }) };
  const api = {
    apply: async ({ metadata }) => Object.assign(pod, { metadata }),
    merge: async () => Object.assign(pod, { status: statusOf(phase, { terminated }) }),
    remove: async () => undefined,
  };
  const view = async () => storageState({ pods: [pod] });
  const workloads = new KubernetesWorkloads({ api, connection, deployment, namespace: 'run' }, view, new Scope());
  const workload = await workloads.submit({ mounts: {}, steps: {} });

  const ending = await workload.finish().then(
    ({ node }) => `reported on ${node}`,
    (error) => error.findings?.[0].key ?? `error: ${error.message}`,
  );

  expect(ending).toMatch(expected);
});
