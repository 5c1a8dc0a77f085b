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
    const edits = editDistance(typed, meant);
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

/** Levenshtein (1966). */
function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const replace = (above[column - 1] as number) + (a[row - 1] === b[column - 1] ? 0 : 1);
      current[column] = Math.min(replace, (above[column] as number) + 1, (current[column - 1] as number) + 1);
    }
    above = current;
  }
  return above[b.length] as number;
}
