/** A run that fails may have skipped its work, so it cannot make its side the quicker or the cheaper one. */
import { averageScore } from "../statistics/totals.ts";
import { countWithNoun } from "../text.ts";
import { comparisonVerdict, estimateWithMargin, type MetricComparison } from "./metric-comparison.ts";
import type { CaseResult, PairedCases } from "./pairing.ts";

function meanOfPassedRuns({ totals, failedTotals }: CaseResult, measure: string): number | null {
  const { sum = 0, runs = 0 } = totals.get(measure) ?? {};
  const failed = failedTotals.get(measure) ?? { sum: 0, runs: 0 };
  return runs > failed.runs ? (sum - failed.sum) / (runs - failed.runs) : null;
}

/**
 * Keeps "better" or "worse" only if it holds without the failed runs of the side with the lower figure. The other side
 * keeps its own, since a run can fail by being slow.
 */
export function recheckWithoutFailedRuns(comparison: MetricComparison, { pairs }: PairedCases): MetricComparison {
  const { metric, verdict, p, unadjustedP } = comparison;
  if (verdict !== "better" && verdict !== "worse") return comparison;
  const lowerSide = verdict === "better" ? 1 : 0;
  if (!pairs.some((pair) => pair[lowerSide].failedTotals.has(metric))) return comparison;
  const meanOf = (result: CaseResult, side: number): number | null =>
    side === lowerSide ? meanOfPassedRuns(result, metric) : averageScore(result.totals, metric);
  const values = pairs
    .map((pair) => pair.map(meanOf))
    .filter((means): means is [number, number] => !means.includes(null));
  const found = values.length > 0 ? estimateWithMargin(values, false, 0) : undefined;
  const holds = found && comparisonVerdict(found, (found.unadjustedP * p) / unadjustedP, true) === verdict;
  return {
    ...comparison,
    ...(!holds && { verdict: "inconclusive", detectable: null }),
    withoutFailedRuns: { scenarios: values.length, difference: found?.difference ?? null },
  };
}

export function failedRunsCaveats(comparisons: readonly MetricComparison[], { pairs }: PairedCases): string[] {
  return (["baseline", "variant"] as const).flatMap((name, side) => {
    const favoured = comparisons.find(
      ({ withoutFailedRuns, difference }) => withoutFailedRuns && Number(difference < 0) === side,
    );
    if (!favoured) return [];
    const failed = pairs.reduce((total, pair) => total + (pair[side]?.fail ?? 0), 0);
    return (
      `${favoured[name]} failed ${countWithNoun(failed, "run")}, and a run that fails may have skipped its work. ` +
      "Where its figure is the lower, a verdict is given only if it holds without those runs."
    );
  });
}
