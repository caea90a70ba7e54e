import picomatch from 'picomatch';

/** Given the positions in `text` at which a part of a glob may start, those at which it may end. */
type Part = (text: string, starts: number[]) => number[];

/** A word, an escape, a class, a group in parentheses or a range is one token, whatever it holds. */
const TOKEN = /\\.|\[[^\]]+\]|[?*+@!]?\([^)]*\)[?+]?|\{\w+\.\.\w+\}|\/\*\*(?=\/|$)|^\*\*\/|\*+(?!\()|[\w-]+|./gs;

const range = (from: number, to: number): number[] => Array.from({ length: to - from + 1 }, (_, n) => from + n);

const star: Part = (text, starts) => (starts.length === 0 ? [] : range(Math.min(...starts), text.length));

function inSequence(parts: Part[]): Part {
  return (text, starts) => parts.reduce((positions, part) => part(text, positions), starts);
}

function anyOf(parts: Part[]): Part {
  return (text, starts) => [...new Set(parts.flatMap((part) => part(text, starts)))];
}

function literal(word: string): Part {
  return (text, starts) => starts.filter((start) => text.startsWith(word, start)).map((start) => start + word.length);
}

function partOf(token: string): Part {
  if (/^\*+$/.test(token)) return star;
  // As whole segments, two stars also stand for no segment.
  if (token === '/**') return anyOf([literal(''), inSequence([literal('/'), star])]);
  if (token === '**/') return anyOf([literal(''), inSequence([star, literal('/')])]);
  if (/^([\w-]+|[^?])$/.test(token)) return literal(token);
  // The letter keeps picomatch from applying its rules for the start of a path.
  const pattern = picomatch.makeRe(`x${token}`, { bash: true, dot: true, strictSlashes: true });
  return (text, starts) =>
    range(0, text.length).filter((end) =>
      starts.some((start) => start <= end && pattern.test(`x${text.slice(start, end)}`)),
    );
}

/** The choices of the braces that `tokens` begins with, and their length. Braces without a comma are plain text. */
function bracesAt(tokens: string[]): { choices: string[][]; length: number } | undefined {
  const choices: string[][] = [];
  let [depth, start] = [0, 1];
  for (const [index, token] of tokens.entries()) {
    depth += Number(token === '{') - Number(token === '}');
    if (depth === 0 || (depth === 1 && token === ',')) {
      choices.push(tokens.slice(start, index));
      start = index + 1;
    }
    if (depth === 0) return choices.length > 1 ? { choices, length: start } : undefined;
  }
  return undefined;
}

function parse(tokens: string[]): Part {
  const parts: Part[] = [];
  for (let rest = tokens; rest[0] !== undefined;) {
    const braces = bracesAt(rest);
    parts.push(braces ? anyOf(braces.choices.map(parse)) : partOf(rest[0]));
    rest = rest.slice(braces?.length ?? 1);
  }
  return inSequence(parts);
}

/**
 * Matches as picomatch does, with `*` crossing a slash. picomatch makes one regular expression of a glob, whose time
 * grows exponentially with its stars. So stars and braces are followed here, and picomatch gets only single tokens.
 */
export function globMatcher(glob: string): (text: string) => boolean {
  const isNegated = /^!(?!\()/.test(glob);
  const whole = parse(glob.slice(Number(isNegated)).match(TOKEN) ?? []);
  return (text) => whole(text, [0]).includes(text.length) !== isNegated;
}
