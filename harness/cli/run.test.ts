import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { leaksUnder } from '../report/samples/leaks.ts';

const { path: cwd, at, write, read, seatrial, withoutEngine } = testFolder();

const TOKEN = 'Zq81xW4kP0vB7nM2-of-the-user';
const start = (args: string[], more = {}, within: string[] = []) =>
  seatrial(args, { env: { ...withoutEngine, TMPDIR: cwd, ...more }, all: true, within });
const visibleIn = (folder: string) => readdirSync(at(folder)).filter((name) => !name.startsWith('.'));

function nomadAt(nomadAddress: string) {
  const targets = [{ name: 'lab', nomadAddress, disposable: true, hooks: { loadImages: 'true' } }];
  write('nomad.yaml', { targets });
  return ['--config', 'nomad.yaml'];
}

/** A server that stands where a cluster's API would. */
async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const repeatTheToken: RequestListener = ({ headers }, response) => {
  const token = String(headers['x-nomad-token'] ?? headers.authorization).replace('Bearer ', '');
  response.writeHead(500).end(`nobody knows ${token} here\n::error::\x1b[31m##[error]\u202e`);
};

test.each(['Nomad', 'Kubernetes'])("what %s's API answers stays text, and loses the user's token", async (out) => {
  const { url } = await serve(repeatTheToken);
  const kubeconfig = {
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'me' } }],
    clusters: [{ name: 'lab', cluster: { server: url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'me', user: { token: TOKEN } }],
  };
  write('kubeconfig', kubeconfig);
  const { exitCode, all } = await (out === 'Nomad'
    ? start(['run', ...nomadAt(url), '--out', out], { NOMAD_TOKEN: TOKEN })
    : start(['run', '--kubeconfig', 'kubeconfig', '--out', out]));

  expect(all).toContain('nobody knows [redacted] here');
  expect(all).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}|^\s*::|##\[/mu);
  expect(read(`${out}/matrix.json`)).toContain('nobody knows [redacted] here');
  expect(leaksUnder(at(out), [TOKEN])).toEqual([]);
  expect(exitCode).toBe(3);
});

test("a run that is killed leaves nothing of an earlier run's to pass for its own", async () => {
  const [answering, silent] = await Promise.all([serve(repeatTheToken), serve(() => {})]);
  await start(['run', ...nomadAt(answering.url), '--out', 'killed']);
  expect(visibleIn('killed')).toEqual(['lab', 'matrix.html', 'matrix.json', 'matrix.md']);
  write('killed/lab/notes.txt', '');

  const run = start(['run', ...nomadAt(silent.url), '--out', 'killed']);
  await once(silent.server, 'request');
  run.kill('SIGKILL');
  await run;

  expect(visibleIn('killed')).toEqual(['lab']);
  expect(visibleIn('killed/lab')).toEqual(['debug.log', 'notes.txt']);
  expect((await start(['matrix', 'killed'])).all).toContain('has no results.json');
});

const SMALL_DISK = ['sh', '-c', 'ulimit -f 2 && exec "$@"', 'sh'];

test('a run that is cut off in the middle of a file leaves no part of its results', async () => {
  const { url } = await serve(repeatTheToken);
  expect(await start(['run', ...nomadAt(url), '--out', 'cut'], {}, SMALL_DISK)).toMatchObject({ failed: true });
  expect(visibleIn('cut/lab')).toEqual(['debug.log']);
});

test('a matrix that does not fit on the disk is not written at all, and that is exit 3', async () => {
  const results = resolve('harness/report/samples/format-1/full.json');
  const { exitCode, all } = await start(['matrix', results, '--out', 'full'], {}, SMALL_DISK);
  expect(all).toBe('seatrial: Cannot write to full: EFBIG: file too large.');
  expect(readdirSync(at('full'))).toEqual([]);
  expect(exitCode).toBe(3);
});
