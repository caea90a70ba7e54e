import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';

const servers = [];
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

async function serve(answer) {
  const server = createServer(answer);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, address: `http://127.0.0.1:${server.address().port}` };
}

function project(files) {
  const { path: cwd, at, resultsIn, seatrial, withoutEngine } = testFolder(files);
  mkdirSync(at('tmp'));
  const run = (args, env = {}) =>
    seatrial(['run', ...args], { env: { ...withoutEngine, TMPDIR: at('tmp'), ...env }, forceKillAfterDelay: false });
  const messagesOf = (target) =>
    resultsIn(`results/${target}`)
      .checks.filter(({ outcome }) => outcome === 'error')
      .map(({ message }) => message);
  return { cwd, run, messagesOf };
}

const kubeconfigOf = (server) => ({
  'current-context': 'lab',
  contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
  clusters: [{ name: 'lab', cluster: { server, 'insecure-skip-tls-verify': true } }],
  users: [{ name: 'lab', user: {} }],
});

const ONE_CHECK_EACH = ['--only', 'attach/attachment-is-created', '--only', 'ownership/non-root-workload-can-write'];

async function silentClusters() {
  const { server, address } = await serve(() => {});
  const targets = [
    { name: 'kubernetes', kubeconfig: 'kubeconfig' },
    { name: 'jobs', nomadAddress: address, registry: '127.0.0.1:1', disposable: true },
  ];
  return { server, ...project({ kubeconfig: kubeconfigOf(address), 'seatrial.yaml': { targets } }) };
}

test.concurrent('an API that accepts and never answers is an error, and the command ends', async () => {
  const { run, messagesOf } = await silentClusters();
  expect((await run([...ONE_CHECK_EACH, '--timeout-scale', '0.1'])).exitCode).toBe(3);
  expect(messagesOf('kubernetes')).toEqual([expect.stringMatching(/the context lab \(http:.*got no answer/)]);
  expect(messagesOf('jobs')).toEqual([expect.stringMatching(/^Nomad did not answer GET http:.*timeouts\.connect/)]);
}, 120_000);

test.concurrent('SIGTERM ends the wait for it, and leaves results and no temporary file', async () => {
  const { server, cwd, run, messagesOf } = await silentClusters();
  const running = run(ONE_CHECK_EACH);
  await once(server, 'request');
  running.kill('SIGTERM');
  expect((await running).exitCode).toBe(3);
  expect([...messagesOf('kubernetes'), ...messagesOf('jobs')]).toEqual(Array(2).fill('The run was interrupted.'));
  expect(readdirSync(join(cwd, 'tmp'))).toEqual([]);
});

test.concurrent('results that cannot be written stop no other target', async () => {
  const { server, address } = await serve((_, response) => response.writeHead(500).end());
  const running = { nomadAddress: address, registry: '127.0.0.1:1', disposable: true };
  const targets = ['first', 'second'].map((name) => ({ name, ...running }));
  const { cwd, run, messagesOf } = project({ 'seatrial.yaml': { targets } });
  // A cluster is first asked after the output folder has been prepared.
  server.prependOnceListener('request', () => {
    rmSync(join(cwd, 'results', 'first'), { recursive: true });
    writeFileSync(join(cwd, 'results', 'first'), '');
  });
  const { exitCode, stdout, stderr } = await run(ONE_CHECK_EACH);
  expect(stderr).toContain('The results of first are lost. Cannot write to');
  expect(stdout).toMatch(/^first .*COULD NOT TELL$/m);
  expect(messagesOf('second')).toHaveLength(1);
  expect(exitCode).toBe(3);
}, 120_000);

test.concurrent('a temporary folder that cannot be made is an error in the results', async () => {
  const { cwd, run, messagesOf } = project({});
  expect((await run(['nomad@1.11', ...ONE_CHECK_EACH], { TMPDIR: join(cwd, 'absent') })).exitCode).toBe(3);
  expect(messagesOf('nomad-1.11')).toEqual([expect.stringContaining(join(cwd, 'absent'))]);
});

test.concurrent("binaries of another architecture than the engine's are refused before any target starts", async () => {
  const arm64 = Buffer.concat([Buffer.from('\x7fELF'), Buffer.alloc(14), Buffer.from([183, 0])]);
  const targets = [
    { name: 'first', distribution: 'nomad' },
    { name: 'second', distribution: 'nomad', binaries: 'nomad' },
  ];
  const { cwd, run } = project({ nomad: arm64, 'seatrial.yaml': { targets } });
  const info = { ServerVersion: '1', OperatingSystem: 'Linux', Architecture: 'x86_64', MemTotal: 2 ** 33 };
  const { address } = await serve(({ url }, response) => response.end(JSON.stringify(url === '/info' ? info : [])));
  writeFileSync(join(cwd, 'tmp', 'docker'), '#!/bin/sh\n', { mode: 0o755 });
  const env = { DOCKER_HOST: address.replace('http', 'tcp'), PATH: `${join(cwd, 'tmp')}:${process.env.PATH}` };
  const { exitCode, stderr } = await run([], env);
  expect(stderr).toContain('is built for arm64, and the engine runs amd64');
  expect(exitCode).toBe(2);
  expect(existsSync(join(cwd, 'results', 'first', 'results.json'))).toBe(false);
});

test.concurrent("a SEATRIAL_IMAGES that is no folder is refused, and the last run's results stay", async () => {
  const { run, messagesOf } = project({});
  await run(['nomad@1.11', ...ONE_CHECK_EACH]);
  const { exitCode, stderr } = await run(['nomad@1.11'], { SEATRIAL_IMAGES: 'absent' });
  expect(stderr).toContain('SEATRIAL_IMAGES must name a folder');
  expect(exitCode).toBe(2);
  expect(messagesOf('nomad-1.11')).toHaveLength(1);
}, 120_000);
