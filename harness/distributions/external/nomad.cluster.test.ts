import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
// The engine starts programs of its own, which only the compiled tree has.
import { resolveTarget } from '../../../dist/harness/config/catalogue.js';
import { openEngine } from '../../../dist/harness/containers/engine.js';
import { programImages, pushedReference } from '../../../dist/harness/containers/images/programs.js';
import { startCluster } from '../../../dist/harness/distributions/start.js';
import { runOn } from '../../../dist/harness/platforms/node-command.js';
import { Api } from '../../../dist/harness/platforms/nomad/api.js';
import { Job } from '../../../dist/harness/platforms/nomad/job.js';
import { pluginJob } from '../../../dist/harness/platforms/nomad/plugin-job.js';
import { plainDriver } from '../../../dist/harness/sdk/deployment.js';

/** Its images are put on the nodes under this name, so nothing is pulled. */
const REGISTRY = 'registry.seatrial.test';
const THEIRS = 'theirs.seatrial.test';
const OWN_CHECKS = [
  'attach/own-storage-attaches-as-declared',
  'attach/own-storage-keeps-its-data',
  'ownership/own-storage-is-writable-without-root',
  'storage/deleted-volume-leaves-nothing',
  'storage/every-node-is-served',
  'storage/read-only-mount-refuses-writes',
  'storage/volume-is-provisioned-and-mounted',
  'storage/volume-keeps-its-data',
];

const { path: cwd, write, resultsIn, seatrial: start } = testFolder();
let engine, cluster, api, address, teamToken, deployment;

const onNode = (node, ...command) => runOn(cluster, node, command);

async function loadImages(progress) {
  const images = await programImages(engine, ['probe', 'witness'], progress);
  await cluster.loadImages([...images.values()]);
  for (const [name, { reference }] of images) {
    const pushed = await pushedReference(name, REGISTRY, engine.architecture);
    await Promise.all(cluster.connection.nodes.map((node) => onNode(node.name, 'docker', 'tag', reference, pushed)));
  }
  return { images: { witness: images.get('witness').reference } };
}

/** On the node that the checks would not pick by themselves. */
async function deployTheirPlugin(id, args = []) {
  const driver = { ...plainDriver(id, cluster.connection.nodes[0].name), attach: true, args };
  await new Job(api, id).submit(pluginJob(deployment, driver, `/var/lib/${id}`));
  const healthy = async () =>
    expect(await api.dump(`plugin/csi/${id}.seatrial.test`)).toMatchObject({ NodesHealthy: 1, ControllersHealthy: 1 });
  await vi.waitFor(healthy, { timeout: 240_000, interval: 500 });
}

async function settleTheTeam() {
  const put = async (path, body) => JSON.parse((await api.require({ method: 'PUT', path, body })) || 'null');
  const [, Rules] = /```hcl\n(namespace "team"[^`]+)```/.exec(readFileSync('docs/existing-clusters.md', 'utf8'));
  await put('namespace/team', { Name: 'team' });
  await put('acl/policy/team', { Name: 'team', Rules });
  const RequestedCapabilities = [{ AccessMode: 'single-node-writer', AttachmentMode: 'file-system' }];
  const volume = {
    ID: 'seatrial-ledger',
    Name: 'seatrial-ledger',
    Namespace: 'team',
    PluginID: THEIRS,
    RequestedCapabilities,
  };
  await put(`volume/csi/${volume.ID}/create`, { Volumes: [volume] });
  return (await put('acl/token', { Name: 'team', Type: 'client', Policies: ['team'] })).SecretID;
}

/** Has the agent ask for client certificates from now on, and returns an API that has one. */
async function turnOnTls() {
  const server = cluster.connection.nodes[0].name;
  const script = `mkdir /tls && cd /tls && nomad tls ca create && nomad tls cert create -server && nomad tls cert create -cli
    echo 'tls {
      http = true
      verify_https_client = true
      ca_file = "/tls/nomad-agent-ca.pem"
      cert_file = "/tls/global-server-nomad.pem"
      key_file = "/tls/global-server-nomad-key.pem"
    }' >/etc/nomad.d/50-tls.hcl && kill -HUP "$(cat /run/agent.pid)"`;
  await onNode(server, 'sh', '-c', script);
  const tls = {};
  for (const [part, file] of Object.entries({
    ca: 'nomad-agent-ca',
    cert: 'global-cli-nomad',
    key: 'global-cli-nomad-key',
  })) {
    tls[part] = await onNode(server, 'cat', `/tls/${file}.pem`);
    write(`${part}.pem`, tls[part]);
  }
  const secure = new Api({ ...cluster.connection, address, tls });
  await vi.waitFor(() => secure.dump('nodes'), { timeout: 60_000, interval: 250 });
  return secure;
}

beforeAll(async () => {
  const progress = { say: () => {}, task: (_, work) => work() };
  engine = await openEngine({ progress });
  const target = resolveTarget('nomad@1.11');
  cluster = await startCluster(target, { engine, progress });
  address = cluster.connection.address.replace('http:', 'https:');
  deployment = await loadImages(progress);
  api = await turnOnTls();
  await deployTheirPlugin('theirs');
  teamToken = await settleTheTeam();
});

afterAll(async () => {
  await cluster?.[Symbol.asyncDispose]();
  await engine?.[Symbol.asyncDispose]();
});

/** Every object with the index of its last change, the plugins, and the files of the drivers. */
async function inventory() {
  const lists = ['jobs', 'volumes?csi', 'volumes?host', 'plugins?csi', 'acl/policies', 'acl/tokens', 'namespaces'];
  const objects = lists.map(async (list) => {
    const [path, type = ''] = list.split('?');
    const listed = JSON.parse(await api.require({ method: 'GET', path, query: { namespace: '*', type } })) ?? [];
    const changed = (one) => (path === 'plugins' ? '' : (one.JobModifyIndex ?? one.ModifyIndex));
    return listed.map((one) => `${list} ${one.Name ?? one.ID} ${changed(one)}`);
  });
  const files = cluster.connection.nodes.map(({ name }) =>
    onNode(
      name,
      'sh',
      '-c',
      'for one in /var/lib/seatrial/s*/* /var/lib/theirs/volumes/*; do ls -d "$one" || true; done',
    ),
  );
  return new Set((await Promise.all([...objects, ...files])).flat());
}

function seatrial(name, settings, environment, ...args) {
  const target = { name, nomadAddress: address, namespace: 'team', registry: REGISTRY, ...settings };
  write(`${name}.yaml`, { targets: [target] });
  const tls = { NOMAD_CACERT: 'ca.pem', NOMAD_CLIENT_CERT: 'cert.pem', NOMAD_CLIENT_KEY: 'key.pem' };
  return start(['run', '--config', `${name}.yaml`, ...args], {
    env: { NOMAD_REGION: '', NOMAD_TOKEN: teamToken, ...tls, ...environment },
    all: true,
    stdout: ['pipe', 'inherit'],
  });
}

const checksOf = (name) => resultsIn(`results/${name}`).checks;
const ended = (name, outcome) =>
  checksOf(name)
    .flatMap((check) => (check.outcome === outcome ? check.id : []))
    .sort();

function allWritten() {
  const entries = readdirSync(join(cwd, 'results'), { recursive: true, withFileTypes: true });
  return entries
    .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), 'utf8') : []))
    .join();
}

test("a team's token judges the team's plugin over TLS, and changes nothing", async () => {
  const before = await inventory();

  const { exitCode, all } = await seatrial('kept', { csiPlugins: [THEIRS], datacenters: ['dc*'] }, {});

  expect(ended('kept', 'passed')).toEqual(OWN_CHECKS);
  expect(checksOf('kept').find(({ id }) => id === 'attach/driver-registers').message).toContain('disposable');
  expect(exitCode).toBe(0);
  expect(all).toContain(`Checking Nomad at ${address}`);
  expect(all + allWritten()).not.toContain(teamToken);
  expect(await inventory()).toEqual(before);
});

test("two runs with a team's token clear away a killed one, and leave each other alone", async () => {
  const before = await inventory();
  const settings = { csiPlugins: [THEIRS] };
  const only = ['--only', 'attach/own-storage-keeps-its-data'];
  const killed = seatrial('killed', { ...settings, timeouts: { runLease: '5s' } }, {}, ...only);
  const hasVolume = async () =>
    expect(await api.require({ method: 'GET', path: 'volumes', query: { namespace: 'team', type: 'csi' } })).toMatch(
      /seatrial-st/,
    );
  await vi.waitFor(hasVolume, { timeout: 240_000, interval: 100 });
  killed.kill('SIGKILL');
  await killed;
  expect(await inventory()).not.toEqual(before);

  const runs = await Promise.all(['one', 'two'].map((name) => seatrial(name, settings, {}, ...only, '--out', name)));

  expect(runs.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
  expect(await inventory()).toEqual(before);
});

test('a disposable cluster gets our plugin, tokens and namespaces, and loses them again', async () => {
  const before = await inventory();
  const ids = ['acl/volumes-are-hidden-from-other-namespaces', 'attach/data-survives-a-new-workload'];
  const { token } = cluster.connection;

  const { exitCode, all } = await seatrial(
    'spare',
    { disposable: true },
    { NOMAD_TOKEN: token },
    ...ids.flatMap((id) => ['--only', id]),
  );

  expect(ended('spare', 'passed')).toEqual(ids);
  expect(exitCode).toBe(0);
  expect(all + allWritten()).not.toContain(token);
  expect(await inventory()).toEqual(before);
});

test.each([
  [{}, { NOMAD_CACERT: 'absent.pem' }, 2, 'NOMAD_CACERT cannot be read'],
  [{}, { NOMAD_CACERT: '' }, 3, 'Set NOMAD_CACERT'],
  [{}, { NOMAD_TOKEN: '' }, 3, 'NOMAD_TOKEN is not set'],
  [{ csiPlugins: ['absent'] }, {}, 3, THEIRS],
])('%j with %j exits %i, and says why', async (settings, environment, code, words) => {
  const { exitCode, all } = await seatrial('mistake', { csiPlugins: [THEIRS], ...settings }, environment);
  expect(all).toContain(words);
  expect(exitCode).toBe(code);
});
