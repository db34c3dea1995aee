import { closest, distance } from 'fastest-levenshtein';

const MAX_LISTED = 15;

/** Advice for a word that is not among the known ones. */
export function suggestion(word: string, known: readonly string[]): string {
  if (known.length === 0) return 'None is declared';
  const nearest =
    known.find((other) => other.toLowerCase() === word.toLowerCase()) ?? closest(word, known);
  const isNear =
    distance(word.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, word.length / 3);
  return isNear || known.length > MAX_LISTED
    ? `Did you mean "${nearest}"?`
    : `Use one of: ${known.join(', ')}`;
}
