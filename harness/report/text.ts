import { stripVTControlCharacters } from 'node:util';

/** Control characters but tab and newline, marks that reorder text, and what XML forbids. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\p{Cs}\p{Bidi_Control}\ufffe\uffff]/gu;

/** Text without colours or control characters, and with one kind of line end. */
export function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll(/\r\n?|[\u2028\u2029]/g, '\n')
    .replaceAll(UNPRINTABLE, '');
}

/** Text that neither a terminal nor a CI runner takes for a command. */
export function printable(text: string): string {
  return plain(text)
    .replaceAll(/^([^\S\n]*)::/gm, '$1: :')
    .replaceAll(/##(?=(?:vso)?\[)/g, '## ');
}

/** JSON that is as safe to print, and still reads back as the same value. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, undefined, 2).replaceAll(
    /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]|#(?=#(?:vso)?\[)/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Plain text on one line, cut to `limit` characters. */
export function oneLine(text: string, limit = 300): string {
  const line = plain(text).replaceAll(/\s+/g, ' ').trim();
  return line.length <= limit ? line : `${plain(line.slice(0, limit - 1))}…`;
}

/** A line broken at its spaces. A word that is longer than `width` stays whole. */
export function wrapped(line: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of line.split(' ').filter(Boolean)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few of a list, and how many more there are. */
export function someOf(items: string[], limit: number): string {
  const shown = items.slice(0, limit).join(', ');
  return items.length > limit ? `${shown} and ${items.length - limit} more` : shown;
}

export function seconds(ms: number): string {
  return `${(ms / 1000).toFixed(ms < 100_000 ? 1 : 0)} s`;
}
