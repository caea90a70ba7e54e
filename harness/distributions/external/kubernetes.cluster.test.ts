import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { parse } from 'yaml';
import { resolveTarget } from '../../../dist/harness/config/catalogue.js';
import { startCluster } from '../../../dist/harness/distributions/start.js';
import { findControl } from '../../../dist/harness/run/change-choice.js';
import { openEngine } from '../../../dist/harness/containers/engine.js';
import { fixturesForChange } from '../../../dist/harness/playwright/fixtures.js';
import { judgeControl } from '../../../dist/harness/run/control-proof.js';
import { dockerLines } from '../../../dist/harness/containers/client.js';
import { runOn } from '../../../dist/harness/platforms/node-command.js';
import { flavours } from '../../../dist/harness/distributions/kind/config.js';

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
  'namespaces,crds,pv,volumeattachments,csidrivers,storageclasses,clusterroles,clusterrolebindings,nodes,' +
  'validatingadmissionpolicies,validatingadmissionpolicybindings,validatingwebhookconfigurations';

const { path: cwd, write, resultsIn, seatrial } = testFolder();
let engine, cluster, before, images;

function kubectl(...args) {
  const input = typeof args.at(-1) === 'object' ? JSON.stringify(args.pop()) : undefined;
  const command = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', ...args];
  return runOn(cluster, 'control-plane', command, input);
}

const inventory = async () => [
  await kubectl('get', KINDS, '--output=name'),
  await kubectl('get', 'configmap', 'theirs', '--namespace=seatrial', '--output=yaml'),
];

const save = (name, content) => chmodSync(write(name, content), 0o700);

async function run(args, env = {}, out = 'results') {
  rmSync(join(cwd, out), { recursive: true, force: true });
  const options = { env, stdout: ['pipe', 'inherit'], stderr: 'inherit' };
  const { exitCode, stdout } = await seatrial(['run', '--out', out, ...args], options);
  const results = resultsIn(`${out}/theirs`);
  const { target, checks } = results;
  const chosen = checks.filter(({ leftOut }) => leftOut === undefined);
  return { exitCode, stdout, results, target, checks: Object.fromEntries(chosen.map((check) => [check.id, check])) };
}

const withEngine = () => ({ DOCKER_HOST: engine.address.host });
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

  const [{ address }, { commands }] = [engine, flavours.official];
  const load = (await dockerLines(engine, ['ps', `--filter=name=${engine.runName}`, '--format={{.Names}}'])).map(
    (name) => `${address.client} exec -i ${String(name)} ${commands.loadImages.join(' ')} <"$1"`,
  );
  save('hooks/load', ['#!/bin/sh -e', `export DOCKER_HOST=${address.host}`, ...load].join('\n'));
});

afterAll(async () => {
  await cluster?.[Symbol.asyncDispose]();
  await engine?.[Symbol.asyncDispose]();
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
      notPassed(checks).filter(
        ({ message }) =>
          !/not marked as disposable|seatrial's images|lease of a cloud controller|only in the audit log|shows one API server/.test(
            message,
          ),
      ),
    ).toEqual([]);
    expect(exitCode).toBe(0);
    expect(existsSync(join(cwd, 'cache'))).toBe(false);
    expect(await inventory()).toEqual(before);
  });

  test('keeps nothing of a run that was killed, or of the next, which was interrupted', async () => {
    async function endEarly(signal) {
      const args = ['run', '--config', 'short-lease.yaml', ...only('node-auth/kubelet-has-its-own-identity')];
      const namespaces = () => kubectl('get', 'namespaces', '--output=name');
      const known = (await namespaces()).split('\n');
      const started = seatrial(args, { env: { KUBECONFIG } });
      const isNew = async () => (await namespaces()).split('\n').some((name) => !known.includes(name));
      await expect.poll(isNew, { timeout: 300_000, interval: 200 }).toBe(true);
      started.kill(signal);
      return started;
    }

    save('short-lease.yaml', { timeouts: { runLease: '6s' }, targets: [{ name: 'theirs', context: 'theirs' }] });
    await endEarly('SIGKILL');
    expect(await inventory()).not.toEqual(before);
    // Its Lease has to run out. The API server's times are cut to whole seconds.
    await sleep(8000);
    const { exitCode } = await endEarly('SIGINT');

    expect(exitCode).toBe(3);
    expect(await inventory()).toEqual(before);
  });

  test('serves two runs at once, and one whose namespace was deleted by hand is found by its label', async () => {
    const dead = 'seatrial-st0000dead';
    await kubectl('create', 'clusterrole', dead, '--verb=get', '--resource=pods');
    await kubectl('label', 'clusterrole', dead, `seatrial.test/run=${dead}`);
    const args = ['--context', 'theirs', ...only('node-auth/nodes-can-*', 'attach/attachment-is-created')];
    const first = run(args, { KUBECONFIG }, 'first');
    await expect
      .poll(() => kubectl('get', 'pods', '--all-namespaces'), { timeout: 300_000, interval: 200 })
      .toContain('seatrial-st');
    const runs = await Promise.all([first, run(args, { KUBECONFIG }, 'second')]);

    expect(runs.map(({ exitCode, checks, results }) => [exitCode, notPassed(checks), results.leftovers])).toEqual([
      [0, [], undefined],
      [0, [], undefined],
    ]);
    expect(await inventory()).toEqual(before);
  });

  describe('keeps its outcomes with the control', () => {
    let healthy;
    async function runThrough(kubeconfig) {
      const target = { name: 'theirs', kubeconfig, disposable: true, hooks: { loadImages: ['./hooks/load'] } };
      save('route.yaml', { csi: { driver: 'witness' }, targets: [target] });
      const chosen = only('node-auth', 'attach/data-survives-a-new-workload', 'attach/controller-creates-*');
      return (await run(['--config', 'route.yaml', ...chosen], withEngine())).results;
    }
    beforeAll(async () => {
      healthy = (await runThrough(cluster.connection.kubeconfig)).checks;
    });
    // user-with-as leaves its binding.
    afterAll(async () => {
      before = await inventory();
    });

    test.each(['unreliable-front-end', 'impersonation-is-dropped', 'short-lived-tokens', 'user-with-as'])(
      '%s',
      async (id) => {
        const control = findControl(id);
        const fixtures = await fixturesForChange({ connection: cluster.connection, machines: cluster, deployment: {} });
        const route = await control.external.route(fixtures, cwd);
        onTestFinished(() => route.close?.());
        const found = await inventory();
        const results = await runThrough(route.connection.kubeconfig);
        const { kept, objections } = judgeControl(control, healthy, {
          ...results,
          target: { settings: route.describe() },
        });

        expect(objections).toEqual([]);
        expect(kept).toContain('attach/controller-creates-the-attachment');
        expect(await inventory()).toEqual(found);
      },
    );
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
    const target = { name: 'theirs', kubeconfig: 'clusters.yaml:users.yaml', context: 'theirs', disposable: true };
    save('theirs.yaml', {
      csi: { driver: 'witness' },
      targets: [{ ...target, hooks: { loadImages: ['./hooks/load'] } }],
    });

    const chosen = only(
      'attach/data-lands-*',
      'ownership/non-root-*',
      'storage/snapshot-is-restored',
      'storage/retained-*',
      'node-auth/kubelet-refuses-*',
      'node-auth/kubelet-authorizes-*',
    );
    const {
      exitCode,
      stdout: said,
      checks,
      target: seen,
      results,
    } = await run(['--config', 'theirs.yaml', ...chosen], withEngine());

    expect(notPassed(checks)).toEqual([]);
    expect(Object.keys(checks)).toHaveLength(6);
    expect(said).toContain('up to 4 volumes of 1Gi from the default StorageClass');
    expect(seen.settings).toContain(`The kubelet of worker-1 has its root directory at ${KUBELET}.`);
    images = seen.images.map(({ reference }) => reference);
    expect([exitCode, results.leftovers]).toEqual([0, undefined]);
    expect(await inventory()).toEqual(before);
    const folders = ['/var/lib/seatrial', `${KUBELET}/plugins`];
    const { stdout } = await cluster.exec('worker-1', ['find', ...folders, '-maxdepth', '2']);
    expect(stdout).not.toMatch(/seatrial-st|witness\.seatrial\.test$/m);
  });

  // With the images of the test before.
  test('has the cause of each of its broken classes named, and no class blamed for another', async () => {
    const imageOf = (program) => images.find((reference) => reference.includes(program));
    function driver(name, namespace, { account = 'bound', flags = [], plugin = [] } = {}) {
      const volumeMounts = [{ name: 'socket', mountPath: '/csi' }];
      const own = [
        `--name=${name}.example.test`,
        '--node-id=any',
        '--state-dir=/csi',
        '--endpoint=unix:///csi/csi.sock',
      ];
      const containers = [
        { name: 'plugin', image: imageOf('witness'), args: [...own, ...plugin], volumeMounts },
        {
          name: 'csi-provisioner',
          image: imageOf('csi-provisioner'),
          args: ['--csi-address=/csi/csi.sock', ...flags],
          volumeMounts,
        },
      ];
      const volumes = [{ name: 'socket', emptyDir: {} }];
      const pod = { serviceAccountName: account, tolerations: [{ operator: 'Exists' }], containers, volumes };
      const labels = { app: name };
      const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
      return [
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name }, spec },
        {
          apiVersion: 'storage.k8s.io/v1',
          kind: 'StorageClass',
          metadata: { name },
          provisioner: `${name}.example.test`,
        },
      ];
    }
    for (const namespace of ['kube-system', 'seatrial']) {
      await kubectl('create', 'serviceaccount', 'bound', `--namespace=${namespace}`);
      await kubectl(
        'create',
        'clusterrolebinding',
        `bound-${namespace}`,
        '--clusterrole=cluster-admin',
        `--serviceaccount=${namespace}:bound`,
      );
    }
    await kubectl('create', 'serviceaccount', 'unbound', '--namespace=kube-system');
    const items = [
      ...driver('unbound', 'kube-system', { account: 'unbound' }),
      ...driver('crashing', 'kube-system', { flags: ['--no-such-flag'] }),
      ...driver('refused', 'seatrial'),
      ...driver('large', 'kube-system', { plugin: [`--least-bytes=${4 * 2 ** 30}`] }),
    ];
    await kubectl('create', '--filename=-', { apiVersion: 'v1', kind: 'List', items });
    const id = 'attach/own-storage-keeps-its-data';
    async function judge(...storageClasses) {
      const target = { name: 'theirs', kubeconfig: cluster.connection.kubeconfig, hooks: { loadImages: ['true'] } };
      save('classes.yaml', { timeouts: { volume: '3m' }, targets: [{ ...target, storageClasses }] });
      return (await run(['--config', 'classes.yaml', ...only(id)], withEngine())).checks[id];
    }

    expect(await judge('large')).toMatchObject({
      outcome: 'error',
      message: expect.stringContaining('{ name: large, size:'),
    });
    const { outcome, findings } = await judge('unbound', 'crashing', 'refused');

    expect(outcome).toBe('failed');
    expect(findings.map(({ key }) => key)).toEqual([
      ...[
        'create persistentvolumes',
        'list persistentvolumeclaims',
        'list persistentvolumes',
        'list storageclasses.storage.k8s.io',
      ].map((request) => `unbound: refused: system:serviceaccount:kube-system:unbound ${request}`),
      'crashing: provisioner keeps exiting',
      'refused: provisioner is refused',
    ]);
    expect(findings.at(-1).facts.seen).toContain('violates PodSecurity');
  });
});
