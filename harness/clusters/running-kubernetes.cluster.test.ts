import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execaNode } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { resolveTarget } from '../../dist/harness/config/catalogue.js';
import { startCluster } from '../../dist/harness/clusters/start.js';
import { openEngine } from '../../dist/harness/engine/engine.js';

const KUBELET = '/var/lib/theirs/kubelet';
const RESTRICTED = {
  apiVersion: 'apiserver.config.k8s.io/v1',
  kind: 'AdmissionConfiguration',
  plugins: [
    {
      name: 'PodSecurity',
      configuration: {
        apiVersion: 'pod-security.admission.config.k8s.io/v1',
        kind: 'PodSecurityConfiguration',
        defaults: { enforce: 'restricted' },
        exemptions: { namespaces: ['kube-system'] },
      },
    },
  ],
};
const KINDS =
  'namespaces,pv,volumeattachments,csidrivers,storageclasses,clusterroles,clusterrolebindings,nodes,' +
  'validatingadmissionpolicies,validatingadmissionpolicybindings,validatingwebhookconfigurations';

const cwd = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
let engine, cluster, before;

async function kubectl(...args) {
  const command = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', ...args];
  const { exitCode, stdout, stderr } = await cluster.exec('control-plane', command);
  if (exitCode !== 0) throw new Error(stderr);
  return stdout;
}

const inventory = async () => [
  await kubectl('get', KINDS, '--output=name'),
  await kubectl('get', 'configmap', 'theirs', '--namespace=seatrial', '--output=yaml'),
];

function save(name, content) {
  writeFileSync(join(cwd, name), typeof content === 'string' ? content : JSON.stringify(content));
  chmodSync(join(cwd, name), 0o700);
}

async function run(args, env = {}) {
  rmSync(join(cwd, 'results'), { recursive: true, force: true });
  const options = { cwd, env, reject: false, stdout: ['pipe', 'inherit'], stderr: 'inherit' };
  const { exitCode, stdout } = await execaNode(resolve('dist/harness/cli/main.js'), ['run', ...args], options);
  const { target, checks } = JSON.parse(readFileSync(join(cwd, 'results/theirs/results.json'), 'utf8'));
  const chosen = checks.filter(({ leftOut }) => leftOut === undefined);
  return { exitCode, stdout, target, checks: Object.fromEntries(chosen.map((check) => [check.id, check])) };
}

const only = (...globs) => globs.flatMap((glob) => ['--only', glob]);
const notPassed = (checks) => Object.values(checks).filter(({ outcome }) => outcome !== 'passed');

// Somebody else's cluster: strict Pod Security, a taint, another kubelet directory, and a namespace with our name.
beforeAll(async () => {
  const progress = { say: console.log, task: (_, work) => work() };
  const target = resolveTarget('kind@1.34');
  target.files['/etc/seatrial/admission.json'] = JSON.stringify(RESTRICTED);
  target.args.apiServer.push('--admission-control-config-file=/etc/seatrial/admission.json');
  target.args.kubelet.push(`--root-dir=${KUBELET}`);
  engine = await openEngine({ progress });
  cluster = await startCluster(target, { engine, progress });
  await kubectl('taint', 'node', 'worker-1', 'theirs=true:NoExecute');
  await kubectl('create', 'namespace', 'seatrial');
  await kubectl('create', 'configmap', 'theirs', '--namespace=seatrial');
  before = await inventory();

  // Their kubeconfig is two files, and its credentials come from a plugin.
  const { clusters, users } = parse(readFileSync(cluster.connection.kubeconfig, 'utf8'));
  const pem = (key) => Buffer.from(users[0].user[key], 'base64').toString();
  const apiVersion = 'client.authentication.k8s.io/v1';
  const status = {
    clientCertificateData: pem('client-certificate-data'),
    clientKeyData: pem('client-key-data'),
    expirationTimestamp: new Date(Date.now() + 3600_000),
  };
  save('credential.json', { apiVersion, kind: 'ExecCredential', status });
  save('login', '#!/bin/sh\n[ -n "$KUBERNETES_EXEC_INFO" ] && exec /bin/cat "${0%/*}/credential.json"\n');
  save('users.yaml', { users: [{ name: 'admin', user: { exec: { apiVersion, command: './login' } } }] });
  const contexts = [{ name: 'theirs', context: { cluster: clusters[0].name, user: 'admin' } }];
  save('clusters.yaml', { 'current-context': 'another', clusters, contexts });
});

afterAll(async () => {
  await cluster?.[Symbol.asyncDispose]();
  await engine?.[Symbol.asyncDispose]();
  rmSync(cwd, { recursive: true });
});

describe('a cluster that seatrial did not start', () => {
  const KUBECONFIG = `${join(cwd, 'clusters.yaml')}:${join(cwd, 'users.yaml')}`;

  test('shows its attachments and identities with no image, engine or audit log', async () => {
    const bare = { KUBECONFIG, PATH: join(cwd, 'nothing'), SEATRIAL_CACHE: join(cwd, 'cache') };
    const { exitCode, stdout, target, checks } = await run(['--context', 'theirs'], bare);

    expect(stdout).toMatch(/Checking the context theirs \(https:.*the namespace seatrial-st/s);
    expect(target).toMatchObject({ origin: 'running', version: cluster.connection.version });
    expect(checks['attach/attachment-is-created'].outcome).toBe('passed');
    expect(checks['attach/controller-creates-the-attachment'].message).toContain('attachdetach-controller');
    expect(checks['node-auth/kubelet-has-its-own-identity'].message).toContain('system:node:worker-1');
    expect(checks['node-auth/nodes-cannot-read-unrelated-secrets'].outcome).toBe('passed');
    expect(
      notPassed(checks).filter(({ message }) => !/not marked as disposable|seatrial's images/.test(message)),
    ).toEqual([]);
    expect(exitCode).toBe(0);
    expect(existsSync(join(cwd, 'cache'))).toBe(false);
    expect(await inventory()).toEqual(before);
  });

  test('keeps nothing of a run that was killed, or of the next, which was interrupted', async () => {
    async function endEarly(signal) {
      const args = ['run', '--context', 'theirs', ...only('node-auth/kubelet-has-its-own-identity')];
      const namespaces = () => kubectl('get', 'namespaces', '--output=name');
      const known = (await namespaces()).split('\n');
      const started = execaNode(resolve('dist/harness/cli/main.js'), args, { cwd, env: { KUBECONFIG }, reject: false });
      const isNew = async () => (await namespaces()).split('\n').some((name) => !known.includes(name));
      await expect.poll(isNew, { timeout: 300_000, interval: 200 }).toBe(true);
      started.kill(signal);
      return started;
    }

    await endEarly('SIGKILL');
    expect(await inventory()).not.toEqual(before);
    const { exitCode } = await endEarly('SIGINT');

    expect(exitCode).toBe(3);
    expect(await inventory()).toEqual(before);
  });

  test('is caught with a bridging binding', async () => {
    await kubectl('create', 'clusterrolebinding', 'bridge', '--clusterrole=system:node', '--group=system:nodes');
    const id = 'node-auth/nodes-cannot-read-unrelated-secrets';
    const { exitCode, checks } = await run(['--context', 'theirs', ...only(id)], { KUBECONFIG });
    await kubectl('delete', 'clusterrolebinding', 'bridge');

    expect(checks[id]).toMatchObject({ outcome: 'failed', message: expect.stringContaining('bridge') });
    expect(exitCode).toBe(1);
  });

  test('gets our driver through a hook when it is disposable, and keeps nothing of it', async () => {
    const { address, containers, commands } = cluster.plan;
    const load = Object.values(containers).map(
      (name) => `${address.client} exec -i ${String(name)} ${commands.loadImages.join(' ')} <"$1"`,
    );
    mkdirSync(join(cwd, 'hooks'));
    save('hooks/load', ['#!/bin/sh -e', `export DOCKER_HOST=${address.host}`, ...load].join('\n'));
    const target = { name: 'theirs', kubeconfig: 'clusters.yaml:users.yaml', context: 'theirs', disposable: true };
    save('theirs.yaml', {
      csi: { driver: 'witness' },
      targets: [{ ...target, kubeletDirectory: KUBELET, hooks: { loadImages: ['./hooks/load'] } }],
    });

    const chosen = only(
      'attach/data-lands-*',
      'ownership/non-root-*',
      'node-auth/kubelet-refuses-*',
      'node-auth/kubelet-authorizes-*',
    );
    const { exitCode, checks } = await run(['--config', 'theirs.yaml', ...chosen], { DOCKER_HOST: address.host });

    expect(notPassed(checks)).toEqual([]);
    expect(Object.keys(checks)).toHaveLength(4);
    expect(exitCode).toBe(0);
    expect(await inventory()).toEqual(before);
    const { stdout } = await cluster.exec('worker-1', [
      'find',
      '/var/lib/seatrial',
      `${KUBELET}/plugins`,
      '-maxdepth',
      '2',
    ]);
    expect(stdout).not.toMatch(/seatrial-st|witness\.seatrial\.test$/m);
  });
});
