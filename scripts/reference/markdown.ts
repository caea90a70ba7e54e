import { table as tableLines } from '../../harness/report/markdown.ts';

/** Blocks of Markdown, by the name of their place in a page. */
export type Tables = Record<string, string[]>;

export const code = (text: string): string => `\`${text}\``;

export function table(head: string[], rows: string[][]): string {
  const escaped = rows.map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  return tableLines(head, escaped).join('\n').trimEnd();
}

/** Replaces what stands between each `<!-- npm run docs: NAME -->` and its `<!-- end -->`. */
export function fill(page: string, tables: Tables): string {
  return page.replaceAll(
    /(<!-- npm run docs: (.*?) -->).*?(<!-- end -->)/gs,
    (_, start: string, name: string, end: string) => {
      const blocks = tables[name];
      if (blocks === undefined) throw new Error(`A page asks for "${name}", and nothing generates that.`);
      return [start, ...blocks.filter(Boolean), end].join('\n\n');
    },
  );
}
