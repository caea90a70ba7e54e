import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from '@playwright/test';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { launchChromium } from '../../scripts/chromium.ts';
import { check, failedWith, notRun, otherPlatform, refused, run } from './samples/runs.ts';
import { writeMatrix } from './store.ts';

const MARKUP = '</script><img src=x onerror="document.title=1"> &amp; <!--';

const kind = (version: string, group: 'passed' | 'known-failure', identity: 'passed' | 'failed') =>
  run(`kind@${version}`, [
    check('ownership/write', 'passed'),
    check('ownership/group', group, { message: group === 'passed' ? '' : 'fsGroup is ignored.\nseen  gid 0' }),
    check('node-auth/identity', identity, { message: MARKUP, title: MARKUP }),
  ]);
const nomad = run('nomad@1.11.0', [
  check('ownership/write', 'unsupported', { message: 'Owner 0:0, mode 0755.' }),
  check('ownership/group', 'unsupported', otherPlatform),
  check('node-auth/identity', 'error', { message: 'The agent died.' }),
]);

const folder = testFolder().path;
let browser: Browser | undefined;
let page: Page;
let trouble: string[];

beforeAll(async () => {
  const runs = [kind('1.31.0', 'known-failure', 'failed'), kind('1.34.3', 'passed', 'failed'), nomad, notRun];
  await writeMatrix(folder, runs, [{ name: 'lost', reason: 'No results.' }]);
  browser = await launchChromium();
  page = await browser.newPage();
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('console', (message) => trouble.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || trouble.push(request.url()));
}, 120_000);

beforeEach(async () => {
  trouble = [];
  await page.goto(pathToFileURL(join(folder, 'matrix.html')).href);
}, 60_000);

// The page is self-contained: it asks for nothing, and nothing in it is refused.
afterEach(() => expect(trouble).toEqual([]));

afterAll(() => browser?.close(), 60_000);

async function press(...keys: string[]) {
  for (const key of keys) await page.keyboard.press(key);
}
const intoTable = ['/', 'Tab', 'Tab', 'Tab', 'Tab'];
const shownChecks = () => page.locator('th code:visible').allTextContents();
const focused = () => page.locator(':focus').textContent();
const diagnosis = () => page.getByRole('dialog').innerText();

test('the keyboard reaches a cell, opens its diagnosis and comes back', async () => {
  await press(...intoTable);
  expect(await focused()).toBe('△ known failure');
  await press('Enter');
  expect(await diagnosis()).toMatch(/ownership\/group[^]*kind 1\.31\.0[^]*fsGroup is ignored\.\nseen {2}gid 0/);
  await press('Escape', 'ArrowUp', 'ArrowLeft');
  expect(await page.getByRole('dialog').count()).toBe(0);
  expect(await focused()).toBe('△ known failure');
  await press('ArrowDown', 'End', 'Space');
  expect(await diagnosis()).toContain('Owner 0:0, mode 0755.');
  await press('Escape', 'Shift+Tab');
  expect(await page.locator(':focus').getAttribute('id')).toBe('target');
  await press('Tab');
  expect(await focused()).toBe('∅ unsupported');
});

test('the filters work by keyboard, and focus goes to a cell that is shown', async () => {
  expect(await shownChecks()).toEqual(['ownership/group', 'ownership/write', 'node-auth/identity']);
  await press('/');
  await page.keyboard.type('MODE 0755');
  expect(await shownChecks()).toEqual(['ownership/write']);
  expect(await page.locator('output').textContent()).toBe('1 of 3 checks');
  await press('ControlOrMeta+a', 'Backspace', 'Tab', 'd');
  expect(await shownChecks()).toEqual(['ownership/group', 'ownership/write']);
  await press('Tab', 'Tab', 'n');
  expect(await shownChecks()).toEqual(['ownership/write']);
  await press('Tab');
  expect(await focused()).toBe('∅ unsupported');
});

test('the filters by outcome and by area', async () => {
  await page.getByLabel('Show').selectOption('error');
  expect(await shownChecks()).toEqual(['node-auth/identity']);
  await page.getByLabel('Area').selectOption({ label: 'ownership' });
  expect(await shownChecks()).toEqual([]);
  await page.getByLabel('Show').selectOption('not-passed');
  expect(await shownChecks()).toEqual(['ownership/group', 'ownership/write']);
});

test('markup from a cluster is shown, not run', async () => {
  await page.getByRole('button', { name: 'failed' }).first().click();
  expect(await diagnosis()).toContain(MARKUP);
  expect(await page.locator('img').count()).toBe(0);
});

test("a cause's YAML is copied as it is, and its check opens the diagnosis", async () => {
  const finding = refused('csi', 'get', 'nodes');
  const runs = [check('a/one', 'passed'), failedWith('a/one', finding)].map((one) => run('kind@1.34.3', [one]));
  await writeMatrix(join(folder, 'yaml'), runs);
  await page.goto(pathToFileURL(join(folder, 'yaml', 'matrix.html')).href);
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.getByRole('button', { name: 'Copy' }).click();
  await page.getByRole('button', { name: 'Copied' }).waitFor();
  expect(await page.evaluate('navigator.clipboard.readText()')).toBe(`${finding.fix?.replace(/.*\n/, '')}\n`);
  await page.getByRole('link', { name: 'a/one' }).click();
  expect(await diagnosis()).toMatch(/failed[^]*run 2[^]*may not get nodes/);
});

test('verdicts are in words', async () => {
  const text = await page.getByRole('main').innerText();
  expect(text).toMatch(/k3s-1\.34\s+· not run[^]*No image of k3s/);
  expect(text).toMatch(/lost\s+\? missing/);
  expect(text).toMatch(/kind 1\.34\.3\s+✓ passed\s+known failure on kind 1\.31\.0\s+ownership\/group/);
});

test('twenty targets fit a laptop, with their outcomes still in words, and a phone scrolls only the checks', async () => {
  const fleet = Array.from({ length: 20 }, (_, minor) => kind(`1.${minor}.0`, 'known-failure', 'failed'));
  await writeMatrix(join(folder, 'fleet'), fleet);
  await page.goto(pathToFileURL(join(folder, 'fleet', 'matrix.html')).href);
  const overflow = (selector: string) => page.locator(selector).evaluate((box) => box.scrollWidth - box.clientWidth);
  await page.setViewportSize({ width: 1440, height: 900 });
  expect(await overflow('.scroll')).toBe(0);
  expect(await page.getByRole('button', { name: 'known failure' }).count()).toBe(20);
  await page.setViewportSize({ width: 375, height: 700 });
  expect(await overflow('html')).toBe(0);
});

/** WCAG's relative luminance of `rgb(r, g, b)`. */
function luminance(colour: string): number {
  const [r = 0, g = 0, b = 0] = (colour.match(/\d+/g) ?? []).map(
    (value) => ((Number(value) / 255 + 0.055) / 1.055) ** 2.4,
  );
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
}

test.each(['light', 'dark'] as const)('every cell can be read in %s mode', async (colorScheme) => {
  await page.emulateMedia({ colorScheme });
  const colours = await page.evaluate<string[][]>(
    `[...document.querySelectorAll('#matrix td')].map((cell) => getComputedStyle(cell)).map((s) => [s.color, s.backgroundColor])`,
  );
  expect(colours).toHaveLength(9);
  for (const pair of colours) {
    const [ink = 0, paper = 0] = pair.map((colour) => luminance(colour) + 0.05);
    expect(colorScheme === 'dark' ? ink / paper : paper / ink).toBeGreaterThan(4.5);
  }
});
