import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { glob } from 'zx';
import { fill } from './reference/markdown.ts';

const read = (file: string): string => readFileSync(file, 'utf8');
const pages = await glob(['README.md', '{docs,fixtures,scripts}/**/*.md']);

function linksIn(page: string): string[] {
  const links: string[] = [];
  void marked.walkTokens(marked.lexer(read(page)), (token) => {
    if (token.type === 'link' || token.type === 'image') links.push(token.href);
  });
  return links.filter((link) => !/^[a-z]+:/.test(link));
}

/** As GitHub makes them from the headings. */
function anchorsIn(page: string): string[] {
  const headings = marked.lexer(read(page)).filter(({ type }) => type === 'heading');
  return headings.map(({ text }) =>
    text
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function resolves(link: string, folder: string, page = ''): boolean {
  const [path, anchor] = link.split('#');
  const file = path === '' ? page : join(folder, path);
  return existsSync(file) && (anchor === undefined || anchorsIn(file).includes(anchor));
}

test.each(pages)('every relative link and anchor in %s resolves', (page) => {
  expect(linksIn(page).filter((link) => !resolves(link, dirname(page), page))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = linksIn('README.md');
  expect(pages.filter((page) => page.startsWith('docs/') && !linked.includes(page))).toEqual([]);
});

test('every page that the code names exists', async () => {
  const files = await glob(['{harness,suites,scripts}/**/*.{ts,sh}', 'fixtures/**/*.go', '.github/**', 'action.yml']);
  const named = files.flatMap((file) => read(file).match(/(?<![\w/-])docs\/[\w/-]+\.(md|png)(#[\w-]+)?/g) ?? []);
  expect(named).not.toEqual([]);
  expect(named.filter((link) => !resolves(link, '.'))).toEqual([]);
});

test('generated text replaces only what is between its marks, and an unknown name is refused', () => {
  const page = 'a\n<!-- npm run docs: x -->\nold\n<!-- end -->\nb';
  expect(fill(page, { x: ['$& new'] })).toBe('a\n<!-- npm run docs: x -->\n\n$& new\n\n<!-- end -->\nb');
  expect(() => fill(page, {})).toThrow('"x"');
});
