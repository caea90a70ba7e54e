import { withoutGeneratedNames } from '../sdk/scope.ts';
import { counted, oneLine } from './text.ts';

/** About two lines of a wide terminal. */
const MAX_LENGTH = 230;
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

function listed(items: string[], conjunction: string): string {
  return items.length === 1 ? items.join('') : `${items.slice(0, -1).join(', ')} ${conjunction} ${items.at(-1)}`;
}

/** `X may not get nodes.` and `X may not delete nodes.` give `X may not get or delete nodes.` */
function asOneSentence(sentences: string[]): string | undefined {
  const words = sentences.map((sentence) => sentence.replace(/\.$/, '').split(' '));
  const [first = []] = words;
  const start = first.slice(0, sharedLength(words));
  if (start.length < MIN_SHARED_WORDS) return undefined;
  // The longest goes last, or "the logs of pods, volumes" would seem to be about the logs of volumes.
  const rests = words.map((each) => each.slice(start.length)).toSorted((a, b) => a.length - b.length);
  const end = first.slice(first.length - sharedLength(rests.map((rest) => rest.toReversed())));
  const items = rests.map((rest) => rest.slice(0, rest.length - end.length).join(' '));
  const isDenial = /\b(may not|not allowed|cannot)\b/.test(start.join(' '));
  const conjunction = isDenial ? 'or' : items.at(-1)?.includes(' or ') ? 'as well as' : 'and';
  return `${[...start, listed(items, conjunction), ...end].join(' ')}.`;
}

/** One line for the summaries of the findings that have one cause: as many as read as one sentence, and a count of the rest. */
export function headlineOf(summaries: string[]): string {
  const sentences = [...new Set(summaries.map((summary) => oneLine(summary)))];
  let [headline = ''] = sentences;
  let told = 1;
  for (; told < sentences.length; told++) {
    const longer = asOneSentence(withoutDifferentNames(withoutDifferentEffects(sentences.slice(0, told + 1))));
    if (longer === undefined || longer.length > MAX_LENGTH) break;
    headline = longer;
  }
  const rest = sentences.length - told;
  return rest > 0
    ? `${headline} The same cause has ${counted(rest, 'more finding')}.`
    : headline || 'No reason was recorded.';
}
