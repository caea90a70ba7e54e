import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inflateRawSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium } from '../../scripts/chromium.ts';
import { PREAMBLE, testProject, SECRET } from '../../scripts/test-project.ts';

const CHECKS = `${PREAMBLE}
import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { test } from '@playwright/test';
const secret = '${SECRET}';
const refuse = async () => fail({ key: 'refused', summary: 'It was refused for ' + secret + '.', fix: 'Grant it.' });
export default [
  declare('my-early/upgrades', async ({ upgrade }) => JSON.stringify(await upgrade()), { needs: ['upgrade'] }),
  declare('my-red/fails', ({ attach }) => { attach('request.txt', 'Sent with ' + secret); return refuse(); }),
  declare('my-red/errs', async () => { throw new Error('No answer from ' + secret + '\\n::error::from the cluster'); }),
  declare('my-red/blocked', refuse, { dependsOn: ['my-red/fails'] }),
  declare('my-red/needs-a-later-one', refuse, { dependsOn: ['my-green/prints'] }),
  declare('my-green/accepted', async ({ expect }) => expect.soft(secret, 'With ' + secret).toBe('')),
  declare('my-green/skips', async () => skip('Not here.')),
  declare('my-green/prints', async () => {
    console.log('Logged: ' + secret);
    process.stderr.write('In two: ' + secret.slice(0, 9));
    await pause();
    process.stderr.write(secret.slice(9) + '\\n');
    execSync('echo "From a child: $MY_TOKEN"', { stdio: 'inherit' });
    writeFileSync('file.txt', 'In a file: ' + secret);
    await test.info().attach('file', { path: 'file.txt' });
    return 'It saw ' + secret + '.';
  }),
  declare('my-crash/rejects', async () => { Promise.reject(new Error('Lost ' + secret)); await pause(2000); }),
];`;

const REPORTER = `
import { writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
export default class {
  seen: unknown[] = [];
  ended: string[] = [];
  constructor(readonly options: { outputDir: string }) {}
  onStepBegin(_test, _result, step) { this.seen.push(step.titlePath(), step.params, step.subtitle); }
  onStepEnd(_test, result, step) {
    this.seen.push(step.error, step.annotations, result.attachments.map(({ body }) => String(body)));
    if (step.title.startsWith('my-')) this.ended.push(step.title + ' ' + (step.error ? 'failed' : step.annotations[0]?.type ?? 'passed'));
  }
  onTestEnd(test, result) { this.seen.push(result.errors); this.ended.push(test.title + ' ' + result.status); }
  onStdOut(chunk) { this.seen.push(chunk); }
  onStdErr(chunk) { this.seen.push(chunk); }
  onEnd() {
    writeFileSync(this.options.outputDir + '/seen.txt', inspect(this.seen, { depth: 9, maxArrayLength: null }));
    writeFileSync(this.options.outputDir + '/ended.json', JSON.stringify(this.ended));
  }
}`;

/** The API server has no StorageClass, so these end as errors, with evidence. */
const OF_ATTACH = 'attach/own-storage-keeps-its-data';
const OF_OWNERSHIP = 'ownership/own-storage-is-writable-without-root';

let lab, ran, browser, page;

beforeAll(async () => {
  const common = { kubeconfig: 'kubeconfig', disposable: true, registry: '127.0.0.1:1', storageClasses: ['fast'] };
  const finding =
    'expectation: With [redacted] expect(received).toBe(expected) // Object.is equality Expected: "" Received: "[redacted]"';
  const knownFailures = [{ check: 'my-green/accepted', finding, reason: 'For now.' }];
  lab = await testProject({
    'checks/mine.js': CHECKS,
    'mine.ts': REPORTER,
    'seatrial.yaml': {
      suites: 'checks',
      targets: [
        { name: 'lab', ...common, hooks: { upgrade: ['touch', 'upgraded'] } },
        { name: 'other', ...common },
      ],
    },
    'baseline.json': { format: 1, targets: [{ name: 'lab', knownFailures }] },
  });
  const reporters = ['html', 'list', 'github', 'blob', 'mine.ts'].map((name) => `--reporter=${name}`);
  const only = ['my-*/*', OF_ATTACH, OF_OWNERSHIP, 'node-auth/nodes-register'].map((glob) => `--only=${glob}`);
  ran = await lab.run('lab', ...only, '--baseline=baseline.json', ...reporters);
  expect(ran.stderr).toBe('');
  browser = await launchChromium();
  page = await browser.newPage();
}, 240_000);

afterAll(async () => {
  await browser?.close();
  lab[Symbol.dispose]();
});

async function openTest(title) {
  await page.goto(pathToFileURL(lab.at('results/lab/reports/html/index.html')).href);
  await page.getByRole('link', { name: title, exact: true }).click();
  await page.getByText('Test Steps').waitFor();
}

async function attachment(name) {
  const toggle = () => page.getByText(name, { exact: true }).click();
  await toggle();
  return page.locator('.attachment-body:visible').innerText().finally(toggle);
}

function unzipped(archive) {
  const headers = [...archive.toString('latin1').matchAll(new RegExp(String.fromCodePoint(80, 75, 3, 4), 'g'))];
  const starts = headers.map(
    ({ index }) => index + 30 + archive.readUInt16LE(index + 26) + archive.readUInt16LE(index + 28),
  );
  return starts.map((start) => inflateRawSync(archive.subarray(start))).join('\n');
}

test('a step and its test fail only with a check that is failed or error', () => {
  expect(JSON.parse(lab.stored('reports/mine/ended.json'))).toEqual(
    expect.arrayContaining([
      'my-early passed',
      'attach failed',
      'ownership failed',
      'node-auth passed',
      'my-red/fails failed',
      'my-red/errs failed',
      'my-red/blocked skip',
      'my-red/needs-a-later-one failed',
      'my-red failed',
      'my-green/accepted skip',
      'my-green/skips skip',
      'my-green/prints passed',
      'my-green passed',
      'my-crash failed',
    ]),
  );
});

test('the HTML report shows each check with its diagnosis, its evidence and what it printed', async () => {
  await openTest('my-red');
  const text = await page.locator('body').innerText();
  expect(text).toMatch(/FAILED my-red\/fails\s+It was refused for \[redacted\]\.\s+fix +Grant it\./);
  expect(text).toContain('rerun     seatrial run lab --only my-red/fails');
  expect(text).toContain('my-red/blocked (skipped: Blocked by my-red/fails.)');
  expect(await attachment('my-red/fails: request.txt')).toContain('Sent with [redacted]');
  expect(await attachment('my-red/errs: error')).toContain('No answer from [redacted]');
  expect(text).not.toContain(SECRET);
  expect(lab.stored('evidence/my-red/fails/request.txt')).toBe('Sent with [redacted]');

  await openTest('my-green');
  expect(await attachment('my-green/accepted: known-failure')).toContain('Accepted by the baseline: For now.');
  expect(await attachment('my-green/prints: passed')).toContain('It saw [redacted].');
  expect(await attachment('stdout')).toContain('Logged: [redacted]');
});

test.each([
  ['attach', OF_ATTACH],
  ['ownership', OF_OWNERSHIP],
])('the built-in suite %s is a test, with the evidence that is stored', async (area, id) => {
  await openTest(area);
  expect(await page.locator('body').innerText()).toContain(`ERROR ${id}`);
  expect(await attachment(`${id}: objects.json`)).toContain(lab.stored(`evidence/${id}/objects.json`).trim());
  expect(lab.stored('debug.log').split(`${id}: started`)).toHaveLength(2);
});

test('the checks from before the upgrade are in the same report', async () => {
  await openTest('my-early');
  expect(await attachment('my-early/upgrades: passed')).toContain('{"from":"1.34.0","to":"1.35.0"}');
  expect(ran.stdout).toContain("Playwright's report: results/lab/reports/html/index.html");
});

test('what a check prints is on the terminal and in debug.log', () => {
  for (const log of [ran.stdout, lab.stored('debug.log')]) {
    for (const label of ['Logged', 'In two', 'From a child']) expect(log).toContain(`${label}: [redacted]`);
  }
});

test("list and github print to the terminal, and no check's text becomes a command of the runner", () => {
  expect(ran.stdout).toMatch(/✘.*my-red/);
  expect(ran.stdout).toMatch(/^::error file=.*FAILED my-red\/fails/m);
  expect(ran.stdout).not.toMatch(/^\s*::error::/m);
});

test('no reporter gets a secret', () => {
  const blob = unzipped(readFileSync(lab.at('results/lab/reports/blob/report.zip')));
  const bodies = [...blob.matchAll(/"base64":"(.*?)"/g)].map(([, body]) => atob(body));
  expect(bodies).toContain('In a file: [redacted]');
  const files = readdirSync(lab.at('results'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
  expect(lab.stored('reports/mine/seen.txt')).toContain('Lost [redacted]');
  // The HTML report keeps its data in a zip archive, which the page unpacks.
  const [, archive] = /data:application\/zip;base64,([\w+/=]+)/.exec(lab.stored('reports/html/index.html'));
  const unpacked = unzipped(Buffer.from(archive, 'base64'));
  expect(unpacked).toContain('It saw [redacted].');
  expect([ran.stdout, blob, ...bodies, ...files, unpacked].filter((text) => text.includes(SECRET))).toEqual([]);
});

test.each([
  ['htlm', 'Did you mean html?'],
  ['./absent.js', 'is neither a reporter nor a file'],
  ['checks', 'is neither a reporter nor a file'],
  ['baseline.json', 'Its default export must be a class.'],
])('--reporter %s is refused before anything starts', async (name, message) => {
  expect(await lab.run(`--reporter=${name}`)).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("each target has reports of its own, and the last run's are gone", async () => {
  await lab.run('--only=my-green/skips', '--reporter=blob');
  for (const target of ['lab', 'other']) {
    expect(existsSync(lab.at(`results/${target}/reports/blob/report.zip`))).toBe(true);
    expect(existsSync(lab.at(`results/${target}/reports/html`))).toBe(false);
  }
}, 120_000);
