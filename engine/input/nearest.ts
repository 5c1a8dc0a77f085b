import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** Loaded on first use, since most commands never meet a misspelling. */
const editDistance = (a: string, b: string): number => require("fastest-levenshtein").distance(a, b);

const normalizeName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[_\s-]/g, "")
    .slice(0, 64);

/** The edit distance, except that part of a name, as "refund" is of "issue_refund", is close however short it is. */
function misspellingDistance(typed: string, meant: string): number {
  const isPart = typed.length > 2 && meant.length > 2 && (meant.includes(typed) || typed.includes(meant));
  return Math.min(editDistance(typed, meant), isPart ? 1.5 : Number.POSITIVE_INFINITY);
}

/** The candidate that `word` is most likely a misspelling of, if any is close. */
export function nearestName(word: string, candidates: Iterable<string>): string | undefined {
  const costs = Array.from(candidates, (name) => ({
    name,
    cost: misspellingDistance(normalizeName(word), normalizeName(name)),
  }));
  return costs.sort((a, b) => a.cost - b.cost).find(({ cost }) => cost <= Math.max(2, normalizeName(word).length / 2))
    ?.name;
}

/** Stricter than `nearestName`, for when a wrong guess would stop a run: "refund" and "check_refund" may both exist. */
export const isMisspelling = (word: string, name: string): boolean =>
  editDistance(normalizeName(word), normalizeName(name)) <= Math.min(2, word.length / 2);

/** Either "Did you mean ...?" or the whole choice. */
export function didYouMeanHint(word: string, candidates: readonly string[]): string {
  const meant = nearestName(word, candidates);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return candidates.length > 0 ? `There are: ${candidates.slice(0, 30).join(", ")}.` : "There are none.";
}
