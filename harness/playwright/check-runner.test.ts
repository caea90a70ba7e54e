import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { execaNode } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { writeKubeconfig } from '../../suites/shared-controls/kubernetes-front-end.ts';

const SECRET = 'a-token-that-must-not-be-logged';

const CHECKS = `
import { check, fail } from 'seatrial';
import { expect as theirs } from '@playwright/test';
const mine = (name, run, more) => check({ id: 'my/' + name, title: 'T', why: 'W', needs: [], ...more }, run);
const pause = () => new Promise((resolve) => setTimeout(resolve, 100));
const trouble = async () => { throw new Error('The API is away.'); };
const scene = async ({ expect }) => expect.soft('seen').toBe('wanted');
let running = 0;
const crowd = async () => { const most = ++running; await pause(); running--; return String(most); };
export default [
  ...[1, 2, 3, 4].map((number) => mine('crowd-' + number, crowd)),
  mine('soft', async ({ expect }) => { expect.soft(1).toBe(2); await pause(); expect.soft(3).toBe(4); }),
  mine('soft-imported', async () => { await pause(); await theirs.soft(Promise.resolve(1)).resolves.toBe(2); }),
  mine('beside-soft', async ({ expect }) => { await pause(); expect.soft(1).toBe(1); }),
  ...[1, 2].map((number) => mine('soft-scene-' + number, ({ once }) => once(scene))),
  mine('resolves', ({ expect }) => expect(trouble()).resolves.toBe(1)),
  mine('soft-resolves', ({ expect }) => expect.soft(trouble()).resolves.toBe(1)),
  mine('to-pass-trouble', ({ expect }) => expect(trouble).toPass({ timeout: 200 })),
  mine('to-pass', ({ expect }) => expect(() => expect(1).toBe(2)).toPass({ timeout: 200 })),
  mine('bug', async () => process.env.MY_TOKEN.length.no.such),
  mine('leak', async () => process.env.MY_TOKEN),
  mine('hang', () => new Promise(() => {})),
  mine('accepted', async () => fail({ key: 'known', summary: 'Known.' })),
  mine('after-accepted', async () => fail({ key: 'new', summary: 'New.' }), { dependsOn: ['my/accepted'] }),
  mine('disruptive-after-accepted', async () => 'It ran.', { dependsOn: ['my/accepted'], disruptive: true }),
];`;

const NODE = { metadata: { name: 'one' }, status: { conditions: [{ type: 'Ready', status: 'True' }] } };
const resources = ['Namespace', 'ServiceAccount', 'Lease'].map((kind) => ({
  kind,
  name: kind.toLowerCase(),
  namespaced: false,
}));

/** Enough of an API server for checks that ask it nothing. It refuses to delete the run's namespace. */
const made = [];
const server = createServer(({ method, url }, response) => {
  void text(response.req).then((body) => {
    if (method === 'POST') made.push(JSON.parse(body));
    const items = url.endsWith('/nodes') ? [NODE] : url.includes('/namespace?') ? made.slice(0, 1) : [];
    const content =
      method === 'POST'
        ? body
        : JSON.stringify({ gitVersion: 'v1.34.0', resources, items, message: 'It is protected.' });
    response.writeHead(method === 'DELETE' ? 403 : 200, { 'content-type': 'application/json' }).end(content);
  });
});

const cwd = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
const stored = (file) => readFileSync(join(cwd, 'results/lab', file), 'utf8');
let ran, results;
const resultOf = (name) => results.checks.find(({ id }) => id === `my/${name}`);

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const kubeconfig = await writeKubeconfig(cwd, { server: `http://127.0.0.1:${server.address().port}` }, {});
  mkdirSync(join(cwd, 'checks'));
  writeFileSync(join(cwd, 'checks/mine.js'), CHECKS);
  const targets = [{ name: 'lab', kubeconfig, disposable: true, timeouts: { check: '2s' } }];
  writeFileSync(
    join(cwd, 'seatrial.yaml'),
    JSON.stringify({ suites: 'checks', timeouts: { check: '1h', scale: 9 }, targets }),
  );
  const known = [{ check: 'my/accepted', finding: 'known', reason: 'For now.' }];
  writeFileSync(
    join(cwd, 'baseline.json'),
    JSON.stringify({ format: 1, targets: [{ name: 'lab', knownFailures: known, passed: [] }] }),
  );
  const flags = ['--only=my', '--baseline=baseline.json', '--concurrency=3', '--timeout-scale=2', '--verbose'];
  ran = await execaNode(resolve('dist/harness/cli/main.js'), ['run', ...flags], {
    cwd,
    env: { MY_TOKEN: SECRET },
    reject: false,
  });
  expect(ran.stderr).toBe('');
  results = JSON.parse(stored('results.json'));
}, 120_000);

afterAll(() => {
  server.close().closeAllConnections();
  rmSync(cwd, { recursive: true });
});

test.each([
  ['soft', 'failed'],
  ['soft-imported', 'failed'],
  ['beside-soft', 'passed'],
  ['soft-scene-1', 'failed'],
  ['soft-scene-2', 'failed'],
  ['resolves', 'error'],
  ['soft-resolves', 'error'],
  ['to-pass-trouble', 'error'],
  ['to-pass', 'failed'],
  ['accepted', 'known-failure'],
  ['after-accepted', 'failed'],
  ['disruptive-after-accepted', 'passed'],
])('the check %s is %s', (name, outcome) => {
  expect(resultOf(name)).toMatchObject({ outcome });
});

test('each soft assertion that fails is a finding', () => {
  expect(resultOf('soft').findings.map(({ key }) => key)).toEqual([
    expect.stringMatching(/^expectation: expect\(.*Expected: 2 Received: 1$/),
    expect.stringMatching(/^expectation: expect\(.*Expected: 4 Received: 3$/),
  ]);
});

test('--concurrency bounds the checks that run at once', () => {
  expect(Math.max(...[1, 2, 3, 4].map((number) => Number(resultOf(`crowd-${number}`).message)))).toBe(3);
});

test("a check that hangs ends at the target's limit, times the flag's scale", () => {
  expect(resultOf('hang')).toMatchObject({
    outcome: 'error',
    message: expect.stringMatching(/within 4 s \(timeouts\.check\)[^]*--timeout-scale 2/),
  });
});

test('debug.log and --verbose have the commands, the requests and the stack of a bug, and no secret', () => {
  for (const log of [stored('debug.log'), ran.stdout]) {
    expect(log).toMatch(/command .*playwright.*exit code/);
    expect(log).toMatch(/request GET \/version\S*: 200/);
    expect(log).toMatch(/error +my\/bug: TypeError.*\n +at .*mine\.js/);
    expect(log).toMatch(/my\/leak: passed .*\[redacted\]/);
    expect(log).not.toContain(SECRET);
  }
});

test('what could not be removed is in the results, in JUnit and on the terminal', () => {
  const object = `Namespace ${made[0].metadata.name}`;
  expect(results.leftovers).toEqual([{ object, reason: 'It is protected.' }]);
  expect(stored('junit.xml')).toContain(object);
  expect(ran.stdout).toContain(`${object}: It is protected.`);
});
