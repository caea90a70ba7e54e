import { closest, distance } from 'fastest-levenshtein';

/** The known word that `word` is most likely a slip for. */
function likelyMeant(word: string, known: readonly string[]): string | undefined {
  const simple = (text: string): string => text.slice(0, 200).toLowerCase().replaceAll(/[-_ ]/g, '');
  const candidates = known.map(simple);
  if (candidates.length === 0) return undefined;
  const best = closest(simple(word), candidates);
  const near = distance(simple(word), best) <= Math.max(1, Math.ceil(best.length / 3));
  return near ? known[candidates.indexOf(best)] : undefined;
}

/** A sentence that offers the nearest of `known`, or else `otherwise`. */
export function didYouMean(word: string, known: readonly string[], otherwise = ''): string {
  const meant = likelyMeant(word, known);
  return meant === undefined ? otherwise : `Did you mean ${meant}?`;
}
