/** Comparisons, grouped and worded as every report shows them. It needs nothing of Node. */

import type { ConfidenceInterval } from "../statistics/sign-flip.ts";
import type { ComparisonReport, MetricComparison } from "./compare.ts";
import { formatDifference, formatMetricValue, formatPValue } from "./figures.ts";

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
  return [...groups.values()];
}

export const comparisonColumnTitles = ({ baseline, variant }: VariantComparison): string[] => [
  "Metric",
  "Verdict",
  "Difference",
  baseline,
  variant,
  "p",
];

/** The cells after the metric and the verdict. `mute` sets an interval off from its figure. */
export function comparisonNumberCells(
  comparison: MetricComparison,
  mute = (range: string): string => range,
): [difference: string, baseline: string, variant: string, p: string] {
  const { metric, difference, interval, p } = comparison;
  const figure = (format: typeof formatMetricValue, value: number, range?: ConfidenceInterval | null): string =>
    format(metric, value) + (range ? mute(` (${range.map((end) => format(metric, end)).join(" to ")})`) : "");
  return [
    figure(formatDifference, difference, interval),
    figure(formatMetricValue, comparison.baselineMean, comparison.baselineInterval),
    figure(formatMetricValue, comparison.variantMean, comparison.variantInterval),
    formatPValue(p),
  ];
}
