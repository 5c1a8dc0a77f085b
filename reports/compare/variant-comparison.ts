/** Comparisons, grouped and worded as every report shows them. It needs nothing of Node. */

import { MAX_SCORES_IN_TABLE, scoreRowTitle } from "../score-text.ts";
import type { ConfidenceInterval } from "../statistics/sign-flip.ts";
import { countWithNoun, formatCount } from "../text.ts";
import type { ComparisonReport } from "./compare.ts";
import { formatComparedValue, formatDifference, formatPValue } from "./figures.ts";
import type { MetricComparison } from "./metric-comparison.ts";

/** One variant against its baseline. */
export interface VariantComparison {
  baseline: string;
  variant: string;
  comparisons: MetricComparison[];
  notes: string[];
}

export function groupComparisonsByVariant({ comparisons, notes }: ComparisonReport): VariantComparison[] {
  const groups = new Map<string, VariantComparison>();
  const comparisonOf = ({ baseline, variant }: Pick<VariantComparison, "baseline" | "variant">): VariantComparison => {
    const key = `${baseline}\0${variant}`;
    if (!groups.has(key)) groups.set(key, { baseline, variant, comparisons: [], notes: [] });
    return groups.get(key) as VariantComparison;
  };
  for (const comparison of comparisons) comparisonOf(comparison).comparisons.push(comparison);
  for (const note of notes) comparisonOf(note).notes.push(note.text);
  return Array.from(groups.values(), withFewerScoreRows);
}

/** Keeps every finding, and fills the table with the scores that most scenarios have. */
function withFewerScoreRows(group: VariantComparison): VariantComparison {
  const isFinding = ({ verdict }: MetricComparison): boolean => verdict === "better" || verdict === "worse";
  const scores = group.comparisons.filter(({ score }) => score).sort((a, b) => b.scenarios - a.scenarios || a.p - b.p);
  const omitted = new Set(scores.slice(MAX_SCORES_IN_TABLE).filter((each) => !isFinding(each)));
  if (omitted.size === 0) return group;
  const note = `The table omits ${countWithNoun(omitted.size, "score")} with no finding. \`offbook compare --json\` has them all.`;
  return {
    ...group,
    comparisons: group.comparisons.filter((each) => !omitted.has(each)),
    notes: [...group.notes, note],
  };
}

export const metricRowTitle = ({ metric, score }: MetricComparison, { comparisons }: VariantComparison): string =>
  scoreRowTitle(
    metric,
    comparisons.map((each) => each.metric),
    score?.lowerIsBetter,
  );

export const comparisonColumnTitles = ({ baseline, variant }: VariantComparison): string[] => [
  "Metric",
  "Verdict",
  "Difference",
  baseline,
  variant,
  "p",
  "Scenarios",
];

/** The cells after the metric and the verdict. `mute` sets an interval off from its figure. */
export function comparisonNumberCells(
  comparison: MetricComparison,
  mute = (range: string): string => range,
): [difference: string, baseline: string, variant: string, p: string, scenarios: string] {
  const { difference, interval, p, scenarios } = comparison;
  const figure = (format: typeof formatComparedValue, value: number, range?: ConfidenceInterval | null): string =>
    format(comparison, value) + (range ? mute(` (${range.map((end) => format(comparison, end)).join(" to ")})`) : "");
  return [
    figure(formatDifference, difference, interval),
    figure(formatComparedValue, comparison.baselineMean, comparison.baselineInterval),
    figure(formatComparedValue, comparison.variantMean, comparison.variantInterval),
    formatPValue(p),
    formatCount(scenarios),
  ];
}
