import { copyFileSync, mkdirSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { architectureOf } from '../../containers/info.ts';
import { condaPackages } from '../../containers/images/conda.ts';

const { at, write, resultsIn, seatrial } = testFolder();

async function run(name, ...args) {
  const { exitCode } = await seatrial(['run', ...args], { stdout: 'inherit', stderr: 'inherit' });
  const { target, checks } = resultsIn(`results/${name}`);
  return { exitCode, target, checks: checks.filter(({ leftOut }) => leftOut === undefined) };
}

const files = {
  'seatrial.yaml': `
targets:
  - name: candidate
    distribution: kind
    binaries: ./release
    workers: 2
    args:
      apiServer: [--token-auth-file=/etc/own/tokens.csv, --enable-admission-plugins=NamespaceLifecycle]
    files: { /etc/own/tokens.csv: ./tokens.csv }
    kindConfig: ./kind.yaml
    manifests: [./addons]`,
  'tokens.csv': 'a-token-of-this-test,nobody,1\n',
  'kind.yaml': `
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
featureGates: { PodDeletionCost: false }
kubeadmConfigPatches:
  - "{ kind: KubeletConfiguration, readOnlyPort: 10255 }"
nodes:
  - role: control-plane
    kubeadmConfigPatches:
      - |
        kind: ClusterConfiguration
        apiServer:
          extraArgs: { audit-log-path: /var/log/kubernetes/own.log }
          extraVolumes:
            - { name: logs, hostPath: /var/log/kubernetes, mountPath: /var/log/kubernetes, pathType: DirectoryOrCreate }`,
  // The binding comes last, so it is there only if all else was applied, the definition before its object.
  'addons/a.yaml': '{ apiVersion: seatrial.test/v1, kind: Boat, metadata: { name: first, namespace: harbour } }',
  'addons/b/definitions.yaml': `
{ apiVersion: v1, kind: Namespace, metadata: { name: harbour } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: boats.seatrial.test }
spec:
  group: seatrial.test
  scope: Namespaced
  names: { kind: Boat, plural: boats }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]`,
  'addons/c.yaml': `
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: { name: bridge }
    roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node" }
    subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes" }]`,
};

const verdicts = [
  ['nodes-register', 'passed', 'control-plane, worker-1, worker-2'],
  ['kubelet-has-its-own-identity', 'passed', 'system:node:worker-2'],
  ['nodes-cannot-modify-other-nodes', 'failed', 'NodeRestriction'],
  ['kubelet-refuses-anonymous-requests', 'failed', ':10255'],
  ['nodes-cannot-read-unrelated-secrets', 'failed', 'ClusterRoleBinding bridge'],
].map(([promise, ...verdict]) => [`node-auth/${promise}`, ...verdict]);

describe("a user's programs, with a mistake each in their flags, kind configuration and manifests", () => {
  let seen;
  beforeAll(async () => {
    for (const [path, text] of Object.entries(files)) write(path, text);
    const packages = ['server', 'node', 'client'].map((part) => `kubernetes-${part}==1.33.4`);
    const prefix = await condaPackages(packages, { architecture: architectureOf(machine()) });
    const folder = at('release/kubernetes/server/bin');
    mkdirSync(folder, { recursive: true });
    for (const name of ['kube-apiserver', 'kubelet']) copyFileSync(join(prefix, 'bin', name), join(folder, name));
    seen = await run('candidate', 'candidate', ...verdicts.flatMap(([id]) => ['--only', id]));
  });

  test('are reported as their own, at the version that they tell', () => {
    expect(seen).toMatchObject({ exitCode: 1, target: { origin: 'own', version: '1.33.4' } });
  });

  test.each(verdicts)('%s is %s', (id, outcome, words) => {
    expect(seen.checks.find((check) => check.id === id)).toMatchObject({
      outcome,
      message: expect.stringContaining(words),
    });
  });
});

test('an upgrade in place keeps all that worked', async () => {
  const upgrade = ['kind@1.34', '--upgrade-from', '1.33', '--only', 'upgrade/*'];
  const { exitCode, target, checks } = await run('kind-1.33-to-1.34', ...upgrade);
  const passed = { outcome: 'passed', message: expect.stringMatching(/from 1\.33\.\d+ to 1\.34\.3/) };
  expect(checks).toMatchObject(Array(7).fill(passed));
  expect({ exitCode, target }).toMatchObject({ exitCode: 0, target: { version: '1.34.3' } });
});
