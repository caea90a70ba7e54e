import { afterAll, beforeAll, expect, test } from 'vitest';
import { PREAMBLE, testProject, SECRET } from '../../scripts/test-project.ts';

const CHECKS = `${PREAMBLE}
import { expect as theirs } from '@playwright/test';
const mine = (name, run, more) => declare('my/' + name, run, more);
const trouble = async () => { throw new Error('The API is away.'); };
const shared = async ({ expect }) => expect.soft('seen').toBe('wanted');
let running = 0;
const crowd = async () => { const most = ++running; await pause(); running--; return String(most); };
export default [
  ...[1, 2, 3, 4].map((number) => mine('crowd-' + number, crowd)),
  mine('soft', async ({ expect }) => { expect.soft(1).toBe(2); await pause(); expect.soft(3).toBe(4); }),
  mine('soft-imported', async () => { await pause(); await theirs.soft(Promise.resolve(1)).resolves.toBe(2); }),
  mine('beside-soft', async ({ expect }) => { await pause(); expect.soft(1).toBe(1); }),
  ...[1, 2].map((number) => mine('soft-shared-' + number, ({ once }) => once(shared))),
  mine('resolves', ({ expect }) => expect(trouble()).resolves.toBe(1)),
  mine('soft-resolves', ({ expect }) => expect.soft(trouble()).resolves.toBe(1)),
  mine('to-pass-trouble', ({ expect }) => expect(trouble).toPass({ timeout: 200 })),
  mine('to-pass', ({ expect }) => expect(() => expect(1).toBe(2)).toPass({ timeout: 200 })),
  mine('bug', async () => process.env.MY_TOKEN.length.no.such),
  mine('spread', async (fixtures) => ['attachments', 'acl'].filter((name) => name in { ...fixtures }).join()),
  mine('leak', async () => process.env.MY_TOKEN),
  mine('hang', () => new Promise(() => {})),
  mine('bad-advice', async ({ advise }) => advise(1n)),
  mine('after-bad-advice', async () => fail({ key: 'new', summary: 'New.' }), { dependsOn: ['my/bad-advice'] }),
  mine('accepted', async () => fail({ key: 'known', summary: 'Known.' })),
  mine('after-accepted', async () => fail({ key: 'new', summary: 'New.' }), { dependsOn: ['my/accepted'] }),
  mine('disruptive-after-accepted', async () => 'It ran.', { dependsOn: ['my/accepted'], disruptive: true }),
];`;

let lab, ran, results;
const stored = (file) => lab.stored(file);
const resultOf = (name) => results.checks.find(({ id }) => id === `my/${name}`);

beforeAll(async () => {
  const targets = [{ name: 'lab', kubeconfig: 'kubeconfig', disposable: true, timeouts: { check: '2s' } }];
  const known = [{ check: 'my/accepted', finding: 'known', reason: 'For now.' }];
  lab = await testProject({
    'checks/mine.js': CHECKS,
    'seatrial.yaml': { suites: 'checks', timeouts: { check: '1h', scale: 9 }, targets },
    'baseline.json': { format: 1, targets: [{ name: 'lab', knownFailures: known, passed: [] }] },
  });
  ran = await lab.run('--only=my', '--baseline=baseline.json', '--concurrency=3', '--timeout-scale=2', '--verbose');
  expect(ran.stderr).toBe('');
  results = lab.results();
}, 120_000);

afterAll(() => lab[Symbol.dispose]());

test.each([
  ['soft', 'failed'],
  ['soft-imported', 'failed'],
  ['beside-soft', 'passed'],
  ['soft-shared-1', 'failed'],
  ['soft-shared-2', 'failed'],
  ['resolves', 'error'],
  ['soft-resolves', 'error'],
  ['to-pass-trouble', 'error'],
  ['to-pass', 'failed'],
  ['bad-advice', 'error'],
  ['after-bad-advice', 'failed'],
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
    message: expect.stringMatching(/Waited 4 s \(timeouts\.check\) for the check to end[^]*--timeout-scale 2/),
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
  const [object] = /Namespace seatrial-\S+(?=:)/.exec(ran.stdout);
  expect(results.leftovers).toEqual([{ object, reason: 'It is protected.' }]);
  expect(stored('junit.xml')).toContain(object);
  expect(ran.stdout).toContain(`${object}: It is protected.`);
});

test("a copy of the fixtures holds those of the platform's suites", () => {
  expect(resultOf('spread')).toMatchObject({ outcome: 'passed', message: 'attachments' });
});
