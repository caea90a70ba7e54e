import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join, resolve } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { cached } from '../containers/cache.ts';
import { downloadPackages } from '../containers/private-engine/debian.ts';
import { findEngine } from '../containers/discovery.ts';
import { architectureOf } from '../containers/info.ts';
import { privateEngineObstacle } from '../containers/private-engine/engine.ts';
import { notYetAfter, waitFor } from '../process/waiting.ts';

// A user's engine keeps its images, so only the private one can play an empty machine.
const hasEmptyMachines = (await findEngine()).found === undefined && (await privateEngineObstacle()) === undefined;

const architecture = architectureOf(process.arch);
const { path: cwd, write, resultsIn, seatrial: start } = testFolder();
const seatrial = (args: string[], env = {}, within: string[] = []) =>
  start(args, { env, within, stdout: ['pipe', 'inherit'], stderr: ['pipe', 'inherit'] });
const outcomeIn = (folder, id) => resultsIn(folder).checks.find((check) => check.id === id);
const volumeCheck = 'attach/data-survives-a-new-workload';

/** An empty cache, and this machine's programs without any that could build or fetch. */
function emptyMachine(name: string) {
  const bin = join(cwd, name, 'bin');
  mkdirSync(bin, { recursive: true });
  const folders = process.env.PATH.split(delimiter).filter((folder) => existsSync(folder));
  const programs = new Map(folders.reverse().flatMap((folder) => readdirSync(folder).map((each) => [each, folder])));
  for (const [program, folder] of programs) {
    if (!/^(go|helm|kind|docker|conda|(micro)?mamba|apt.*)$/.test(program))
      symlinkSync(resolve(folder, program), join(bin, program));
  }
  return { PATH: bin, SEATRIAL_CACHE: join(cwd, name, 'cache'), SEATRIAL_IMAGES: '', SEATRIAL_PREBUILT: '' };
}

const offline = ['unshare', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

async function carry(target: string, machine: object) {
  expect((await seatrial(['images', target, '--save', 'carried.tar'])).exitCode).toBe(0);
  expect((await seatrial(['images', '--load', 'carried.tar'], machine, offline)).exitCode).toBe(0);
  rmSync(join(cwd, 'carried.tar'));
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Debian's docker-registry on the loopback. It lets in `tester` with the password `sesame`. */
async function startRegistry() {
  const root = await cached(`docker-registry-${architecture}`, undefined, async (path, scratch) => {
    const files = await downloadPackages(['docker-registry'], scratch, architecture);
    await execa('dpkg-deb', ['--extract', files.find((file) => file.includes('/docker-registry_')), path]);
  });
  const address = `127.0.0.1:${await freePort()}`;
  write('htpasswd', 'tester:$2b$04$J8wKwiDZpJMX2xrJ8/eo4OZpuZ2CqMx/.ODNzQUhmQJAeeeo0ir52\n');
  const config = {
    version: '0.1',
    storage: { filesystem: { rootdirectory: join(cwd, 'registry') } },
    http: { addr: address },
    auth: { htpasswd: { realm: 'test', path: join(cwd, 'htpasswd') } },
  };
  write('registry.yml', config);
  const program = join(root, 'usr/bin/docker-registry');
  const server = execa(program, ['serve', 'registry.yml'], { cwd, reject: false, stdio: 'ignore' });
  const ask = () => fetch(`http://${address}/v2/`).catch(notYetAfter);
  await waitFor('the registry to answer', ask, { limit: 'engineRequest' });
  return { address, stop: () => server.kill() && server };
}

describe.runIf(hasEmptyMachines)('a registry', () => {
  let server, registry, machine;
  const programsInCache = () =>
    readdirSync(join(machine.SEATRIAL_CACHE, 'built')).filter((name) => !/^(debian|nomad-node)-/.test(name));
  const loggedIn = { DOCKER_CONFIG: join(cwd, 'logged-in') };
  const run = (out, env) =>
    seatrial(['run', '--config', 'mirrored.yaml', '--only', volumeCheck, '--out', out], { ...machine, ...env });

  beforeAll(async () => {
    server = await startRegistry();
    registry = `${server.address}/team`;
    const auths = { [server.address]: { auth: btoa('tester:sesame') } };
    write('logged-in/config.json', { auths });
    const targets = [{ name: 'mirrored', distribution: 'nomad', version: '1.11' }];
    write('mirrored.yaml', { registry, targets });

    // Compressing a node image takes minutes. So only programs are pushed, as for an external cluster.
    write('external.yaml', { registry, targets: [{ name: 'external', nomadAddress: `http://${server.address}` }] });
    expect((await seatrial(['images', '--config', 'external.yaml', '--push', registry], loggedIn)).exitCode).toBe(0);

    machine = emptyMachine('puller');
    await carry('nomad@1.11', machine);
    for (const name of programsInCache()) rmSync(join(machine.SEATRIAL_CACHE, 'built', name));
    return () => rmSync(join(cwd, 'puller'), { recursive: true });
  });
  afterAll(() => server?.stop());

  test('that refuses us is an error, which names the way in', async () => {
    expect((await run('refused', { DOCKER_CONFIG: join(cwd, 'nobody') })).exitCode).toBe(3);
    expect(outcomeIn('refused/mirrored', volumeCheck)).toMatchObject({
      outcome: 'error',
      message: expect.stringContaining(`docker login ${server.address}`),
    });
  });

  test('gives its programs to a machine that can build none', async () => {
    expect((await run('pulled', loggedIn)).exitCode).toBe(0);
    expect(outcomeIn('pulled/mirrored', volumeCheck).outcome).toBe('passed');
    expect(programsInCache()).toEqual([]);
  });

  test('that is down is an error, though the images are at hand', async () => {
    await server.stop();
    expect((await run('down', loggedIn)).exitCode).toBe(3);
    expect(outcomeIn('down/mirrored', volumeCheck)).toMatchObject({
      outcome: 'error',
      message: expect.stringMatching(`${registry}/\\S+ cannot be reached`),
    });
  });
});

test.runIf(hasEmptyMachines)('an archive is enough for a run on an empty machine with no network', async () => {
  const checks = [volumeCheck, 'cloud/load-balancer-with-controller-credentials'];
  const machine = emptyMachine('island');
  await carry('kind@1.34', machine);

  const only = checks.flatMap((id) => ['--only', id]);
  expect((await seatrial(['run', 'kind@1.34', ...only, '--out', 'offline'], machine, offline)).exitCode).toBe(0);
  expect(checks.map((id) => outcomeIn('offline/kind-1.34', id).outcome)).toEqual(['passed', 'passed']);

  const listed = JSON.parse((await seatrial(['images', 'kind@1.34', '--json'], machine, offline)).stdout);
  const used = resultsIn('offline/kind-1.34').target.images;
  expect(listed.map(({ id }) => id)).toEqual(expect.arrayContaining(used.map(({ reference }) => reference)));
});
