const LABEL_WIDTH = 10;

/** A label, and its text in a column of its own. */
export function labelled(label: string, text: string): string {
  return `${label.padEnd(LABEL_WIDTH - 1)} ${text.replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH)}`)}`;
}
