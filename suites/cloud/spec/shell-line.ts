/** A comment, the end of a command, or a word with its quotes. */
const TOKEN = /#.*|[;&|\n]+|(?:'[^']*'|"(?:\\[^]|[^"\\])*"|\$\([^)]*\)|\\[^]|[^\s;&|'"\\])+/g;
/** Within a word: quoted text, an escaped character, or plain text. */
const PIECE = /'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])|([^'"\\]+)/g;
const VARIABLE = /\$(?:\{(\w+)(?::?[-=]([^}]*))?\}|(\w+))/g;
/** Marks where an unquoted variable's value falls into several words. */
const BREAK = '\0';

/**
 * The words of each command of a script, as far as they can be told without running it. Every branch counts as
 * taken, and a variable that has no value here stays as it is written.
 */
export function commandsOf(script: string, parameters: string[], environment: Map<string, string>): string[][] {
  const variables = new Map([...environment, ...parameters.map((value, index) => [`${index}`, value] as const)]);
  const expand = (text: string): string =>
    text
      .replaceAll(/\$(@|\{@\})/g, () => parameters.slice(1).join(BREAK))
      .replaceAll(
        VARIABLE,
        (written, braced?: string, fallback?: string, bare?: string) =>
          variables.get(braced ?? bare ?? '') ?? fallback ?? written,
      );
  const unquote = (word: string): string =>
    word.replaceAll(PIECE, (_, single?: string, double?: string, escaped?: string, plain?: string) => {
      if (plain !== undefined) return expand(plain).replaceAll(/\s+/g, BREAK);
      return single ?? escaped ?? expand(double ?? '');
    });

  const commands: string[][] = [[]];
  for (const [token] of script.replaceAll('\\\n', '').matchAll(TOKEN)) {
    const [, name, value = ''] = /^([A-Za-z_]\w*)=([^]*)$/.exec(token) ?? [];
    if (/^[;&|\n]/.test(token)) commands.push([]);
    else if (name !== undefined) variables.set(name, unquote(value).replaceAll(BREAK, ' '));
    else if (!token.startsWith('#')) commands.at(-1)?.push(...unquote(token).split(BREAK).filter(Boolean));
  }
  return commands.filter((words) => words.length > 0);
}
