import { withoutGeneratedNames } from '../sdk/scope.ts';
import { counted, oneLine } from './text.ts';

/** Two lines of a wide terminal. */
const MAX_LENGTH = 220;
/** Sentences that share fewer words at their start do not read as one. */
const MIN_SHARED_WORDS = 3;

/** `The volume was never attached: X may not …` has an effect before its colon. Different effects make no list. */
function withoutDifferentEffects(sentences: string[]): string[] {
  const effects = sentences.map((sentence) => /^.*?: /.exec(sentence)?.[0] ?? '');
  if (new Set(effects).size === 1) return sentences;
  return [...new Set(sentences.map((sentence, index) => sentence.slice(effects[index]?.length)))];
}

/** How many words all begin with. Each keeps at least one of its own. */
function sharedLength(sentences: string[][]): number {
  const [first = []] = sentences;
  return first.findIndex((word, at) => sentences.some((other) => other[at] !== word || at === other.length - 1));
}

/** One account has another generated name in each of seatrial's installations of a chart. */
function withoutDifferentNames(sentences: string[]): string[] {
  const general = [...new Set(sentences.map(withoutGeneratedNames))];
  const shared = (some: string[]): number => sharedLength(some.map((sentence) => sentence.split(' ')));
  return shared(general) > shared(sentences) ? general : sentences;
}

function listed(items: string[], shown: number, conjunction: string): string {
  const named = shown < items.length ? [...items.slice(0, shown), `${items.length - shown} more`] : items;
  return named.length === 1 ? named.join('') : `${named.slice(0, -1).join(', ')} ${conjunction} ${named.at(-1)}`;
}

/** `X may not get nodes.` and `X may not delete nodes.` give `X may not get or delete nodes.` */
function asOneSentence(sentences: string[]): string | undefined {
  const words = sentences.map((sentence) => sentence.replace(/\.$/, '').split(' '));
  const [first = []] = words;
  const start = first.slice(0, sharedLength(words));
  if (start.length < MIN_SHARED_WORDS) return undefined;
  const rests = words.map((each) => each.slice(start.length));
  const end = first.slice(first.length - sharedLength(rests.map((rest) => rest.toReversed())));
  const items = rests.map((rest) => rest.slice(0, rest.length - end.length).join(' '));
  const isDenial = /\b(may not|not allowed|cannot)\b/.test(start.join(' '));
  const conjunction = isDenial ? 'or' : items.some((item) => item.includes(' or ')) ? 'as well as' : 'and';
  const withItems = (shown: number): string => `${[...start, listed(items, shown, conjunction), ...end].join(' ')}.`;
  let shown = 1;
  while (shown < items.length && withItems(shown + 1).length <= MAX_LENGTH) shown++;
  return withItems(shown);
}

/** One line for the summaries of the findings that have one cause. */
export function headlineOf(summaries: string[]): string {
  const sentences = [...new Set(summaries.map((summary) => oneLine(summary)))];
  const [first = '', ...others] = sentences;
  if (others.length === 0) return first || 'No reason was recorded.';
  const merged = asOneSentence(withoutDifferentNames(withoutDifferentEffects(sentences)));
  return merged === undefined
    ? `${oneLine(first, MAX_LENGTH)} The same cause has ${counted(others.length, 'more finding')}.`
    : oneLine(merged);
}
