import { distance } from "fastest-levenshtein";

/** The candidate that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const fold = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[_\s-]/g, "")
      .slice(0, 64);
  const typed = fold(word);
  let best: string | undefined;
  let least = Math.max(2, typed.length / 2);
  for (const candidate of candidates) {
    const meant = fold(candidate);
    const edits = distance(typed, meant);
    // Part of a name, as "refund" is of "issue_refund", is a likely slip however much it leaves out.
    const cost =
      typed.length > 2 && meant.length > 2 && (meant.includes(typed) || typed.includes(meant))
        ? Math.min(edits, 1.5)
        : edits;
    if (cost < least || (cost === least && best === undefined)) [best, least] = [candidate, cost];
  }
  return best;
}

/** Either "Did you mean ...?" or the whole choice. */
export function suggestion(word: string, candidates: readonly string[]): string {
  const meant = nearest(word, candidates);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return candidates.length > 0 ? `There are: ${candidates.slice(0, 30).join(", ")}.` : "There are none.";
}
