import { marks } from './matrix.ts';
import { oneLine, plain } from './text.ts';

/** Addresses are escaped too: a bare one becomes a link, which swallows the backslashes after it. */
export function text(value: string, limit?: number): string {
  return oneLine(value, limit)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll(/[\\`*_[\]|~$@]|:(?=\/\/)|(?<=www)\.|#$/gi, '\\$&');
}

export function mark(state: keyof typeof marks): string {
  const { sign, word } = marks[state];
  const words = `${sign} ${word}`.trim();
  return ['failed', 'error', 'not conforming', 'could not tell'].includes(state) ? `**${words}**` : words;
}

/** The lines of a table, or none if it has no rows. */
export function table(head: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  return [...[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`), ''];
}

/** A block whose text is copied as it is. No line of the text can close the fence. */
export function codeBlock(language: string, code: string): string[] {
  const source = plain(code);
  const longest = (source.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = '`'.repeat(longest + 1);
  return [fence + language, source, fence, ''];
}

export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`## ${title}`, '', ...lines] : [];
}

/** Gives each distinct reason a number, for cells to carry. */
export class Reasons {
  readonly #numbers = new Map<string, number>();

  numberOf(reason: string): number {
    const number = this.#numbers.get(reason) ?? this.#numbers.size + 1;
    this.#numbers.set(reason, number);
    return number;
  }

  lines(): string[] {
    const items = [...this.#numbers].map(([reason, number]) => `${number}. ${reason}`);
    return items.length > 0 ? [...items, ''] : [];
  }
}
