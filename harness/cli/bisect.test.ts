import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';

const CHECK = `import { check, fail } from 'seatrial';
export default check(
  { id: 'mine/holds', title: 'It holds', why: 'Reasons.', fix: 'Mend it.', needs: ['nomad'] },
  async ({ nomad }) => {
    if (!(await nomad.get('promise')).holds) fail({ key: 'broken', summary: 'The promise is broken.' });
  },
);`;
const { at, read, write, seatrial, withoutEngine } = testFolder({ 'checks/mine.ts': CHECK });
const env = { ...withoutEngine, SEATRIAL_OFFLINE: '1' };
const start = (...args: string[]) => seatrial(args, { env, all: true });
const visibleIn = (folder: string) => readdirSync(at(folder)).filter((name) => !name.startsWith('.'));

type Behaviour = 'good' | 'bad' | 'down' | 'silent';

/** As much of Nomad's API as a run of that check asks for. */
async function mockNomad(behaviour: Behaviour) {
  const client = { ID: 'one', Name: 'one', Datacenter: 'lab', Status: 'ready', SchedulingEligibility: 'eligible' };
  const answers = {
    nodes: [{ ...client, Version: '1.11.3', Drivers: { docker: { Healthy: true } } }],
    'node/one': { Attributes: { 'cpu.arch': 'amd64' } },
    namespaces: [{ Name: 'default' }],
    'agent/members': { Members: [] },
    promise: { holds: behaviour === 'good' },
  };
  const server = createServer(({ url = '' }, response) => {
    const [, path = ''] = /^\/v1\/([^?]*)/.exec(url) ?? [];
    const lease = /^job\/[^/]+$/.test(path) && { ID: path.slice(4), Stop: false, SubmitTime: 1, Meta: {} };
    if (behaviour === 'down') response.writeHead(400).end('It is down.');
    else if (behaviour !== 'silent') response.end(JSON.stringify(answers[path] ?? (lease || [])));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server;
}

/** External clusters named rc0, rc1 and so on. */
async function clusters(out: string, ...behaviours: Behaviour[]) {
  const servers = await Promise.all(behaviours.map(mockNomad));
  const targets = servers.map((server, place) => ({
    name: `rc${place}`,
    nomadAddress: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  }));
  const config = write(`${out}.yaml`, { targets, suites: ['./checks'] });
  const args = ['bisect', ...targets.map(({ name }) => name), '--config', config, '--only', 'mine', '--out', out];
  return { servers, args };
}

test('it passes over a cluster that is down, and keeps the results of only the targets that it tried', async () => {
  const { args } = await clusters('found', 'good', 'good', 'down', 'good', 'bad');
  write('found/rc1/results.json', '{}');
  write('found/rc1/.seatrial-files', ['results.json']);

  const { all, exitCode } = await start(...args);

  expect(all).toContain('Tried 4 of 5 targets');
  expect(all).toMatch(/Passed over:\n {2}rc2, for mine\/holds\n {4}error: .*It is down/);
  expect(all).toMatch(/Last unchanged: rc3\nFirst changed: {2}rc4\n[^]*mine\/holds: passed → failed\n.*is broken/);
  expect(exitCode).toBe(0);
  expect(visibleIn('found')).toEqual(['matrix.html', 'matrix.json', 'matrix.md', 'rc0', 'rc2', 'rc3', 'rc4']);
  expect(JSON.parse(read('found/matrix.json')).targets).toHaveLength(4);
});

test('ends that behave the same are exit 1', async () => {
  const { all, exitCode } = await start(...(await clusters('same', 'bad', 'good', 'bad')).args);
  expect(all).toMatch(/Tried 2 of 3 targets[^]*No change: /);
  expect(exitCode).toBe(1);
});

test('Ctrl-C starts no other target, and leaves the range so far and its matrix', async () => {
  const { args, servers } = await clusters('stopped', 'good', 'good', 'silent', 'bad');
  const run = start(...args);
  await once(servers[2], 'request');
  run.kill('SIGINT');
  const { all, exitCode } = await run;

  expect(all).toContain('Last unchanged: rc0\nFirst changed:  could not tell which of rc1, rc2, rc3');
  expect(exitCode).toBe(3);
  expect(visibleIn('stopped')).toEqual(['matrix.html', 'matrix.json', 'matrix.md', 'rc0', 'rc2', 'rc3']);
});

test('two stock releases stand for all between them, and with no engine none can tell', async () => {
  const { all, exitCode } = await start('bisect', 'nomad@1.9', 'nomad@1.6', '--only', 'acl', '--out', 'stock');
  expect(all).toContain('Bisecting 4 targets: nomad-1.9, nomad-1.8, nomad-1.7, nomad-1.6');
  expect(all).toMatch(/Tried 4 of 4 targets[^]*Could not tell: /);
  expect(exitCode).toBe(3);
});

test.each([
  ['three releases', ['nomad@1.3', 'nomad@1.6', 'nomad@1.9'], '3 targets: nomad-1.3, nomad-1.6, nomad-1.9'],
  ['a release and a target of the configuration', ['nomad@1.3', 'MINE'], '2 targets: nomad-1.3, mine'],
  ['releases of two distributions', ['kind@1.29', 'k3s@1.34'], '2 targets: kind-1.29, k3s-1.34'],
])('%s stand only for themselves', async (_, targets, list) => {
  const config = write('own.yaml', { targets: [{ name: 'mine', distribution: 'nomad', version: '1.9' }] });
  expect((await start('bisect', ...targets, '--only', 'attach', '--config', config)).all).toContain(list);
});

test.each([
  ['kind@1.29 --only attach', /at least two targets/],
  ['kind@1.29 kind@1.34', /Say with --only/],
  ['kind@1.29 kind@1.29 --only attach', /named twice/],
  ['kind@1.29 kind@1.34 --only atach', /Did you mean attach\?/],
  ['kind@1.29 nomad@1.11 --only attach', /different platforms/],
  ['kind@1.29 kind@1.34 --only acl', /No selected check can run .* promise of Nomad/],
  ['kind@1.29 kind@1.34 --only attach --skip attach', /No selected check can run .* --skip/],
  ['kind@1.31.0 kind@1.31 --only attach', /write kind@1\.31 in full/],
])('bisect %s is refused before anything is made', async (line, message) => {
  const { stderr, exitCode } = await start('bisect', ...line.split(' '), '--out', 'refused');
  expect(stderr).toMatch(message);
  expect(exitCode).toBe(2);
  expect(existsSync(at('refused'))).toBe(false);
});
