/** One way in which a case falls short of its entry in a baseline. */
export interface BaselineDifference {
  kind:
    | "missing"
    | "new"
    | "verdict"
    | "flow"
    | "tools"
    | "replies"
    | "latency"
    | "cost"
    | "tokens"
    | "calls"
    | "score";
  /** The score's name, for that kind. */
  score?: string;
  message: string;
  baseline?: string;
  now?: string;
}

/** How far each may rise, as a share of the baseline's figure. */
export interface CostAndLatencyRiseLimits {
  maxCostRise: number;
  maxLatencyRise: number;
}

/** Figures are stored to six digits, so a change of just the threshold can look a little larger. */
export const ROUNDING_TOLERANCE = 1e-5;

export function commonPrefixLength(a: readonly string[], b: readonly string[]): number {
  const first = a.findIndex((item, index) => item !== b[index]);
  return first < 0 ? a.length : first;
}

/** Shows two lists from just before the index at which they diverge. */
export function differenceBetweenLists(
  kind: BaselineDifference["kind"],
  before: readonly string[],
  after: readonly string[],
  describe: (index: number) => string,
): BaselineDifference {
  const shared = commonPrefixLength(before, after);
  const [start, end] = [Math.max(0, shared - 2), shared + 4];
  const excerpt = (list: readonly string[]): string =>
    [...(start > 0 ? ["…"] : []), ...list.slice(start, end), ...(end < list.length ? ["…"] : [])].join(", ") || "none";
  return { kind, message: describe(shared), baseline: excerpt(before), now: excerpt(after) };
}
