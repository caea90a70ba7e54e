import { marks } from './matrix.ts';
import { oneLine } from './text.ts';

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
