// Publishes a folder of results as the compatibility page and its picture: `npm run docs:matrix -- FOLDER…`.
import { writeFile } from 'node:fs/promises';
import { $ } from 'zx';
import { UsageError } from '../harness/process/usage-error.ts';
import { matrixHtml } from '../harness/report/matrix-html.ts';
import { buildMatrix } from '../harness/report/matrix.ts';
import type { Results } from '../harness/report/results.ts';
import { readResults } from '../harness/report/search.ts';
import { launchChromium } from './chromium.ts';
import { compatibilityPage } from './compatibility-page.ts';
import { revisionOf } from './revision.ts';

const PAGE = 'docs/reference/compatibility.md';
const PICTURE = 'docs/reference/matrix.png';
const MAX_HEIGHT = 820;

/** The top of matrix.html's table, filtered to the differences, down to the last row that fits. */
async function photograph(results: Results[]): Promise<Buffer> {
  await using browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1400, height: 2 * MAX_HEIGHT } });
  await page.setContent(matrixHtml(buildMatrix(results)));
  await page.getByLabel('Show').selectOption('differs');
  const leftOut = 'main > :not(#filters, #legend, .scroll), #matrix tbody small';
  await page.evaluate(`for (const element of document.querySelectorAll('${leftOut}')) element.hidden = true`);
  const edges = await page.evaluate<{ right: number; bottom: number }[]>(
    `[...document.querySelectorAll('output, thead tr, tr[data-area]')].map((each) => each.getBoundingClientRect().toJSON())`,
  );
  const shown = edges.filter(({ bottom }) => bottom <= MAX_HEIGHT);
  const width = Math.max(...shown.map(({ right }) => right)) + 24;
  return await page.screenshot({ clip: { x: 0, y: 0, width, height: Math.max(...shown.map(({ bottom }) => bottom)) } });
}

try {
  const folders = process.argv.slice(2);
  if (folders.length === 0) throw new UsageError('Name the results to publish: npm run docs:matrix -- FOLDER');
  const results = await readResults(folders);
  const revision = await revisionOf(results);
  const picture = await photograph(results);
  await writeFile(PAGE, compatibilityPage(results, revision));
  await writeFile(PICTURE, picture);
  await $({ preferLocal: true, quiet: true })`oxfmt ${PAGE}`;
  console.log(`Wrote ${PAGE} and ${PICTURE} (${Math.ceil(picture.length / 1024)} KiB).`);
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
