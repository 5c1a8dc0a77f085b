/** How each metric is written for a reader. */
import type { VoiceMeasure } from "../../engine/scoring/measures.ts";
import { formatScoreValue } from "../score-text.ts";
import { countWithNoun, formatCount, formatDollars, formatDuration, formatPercent } from "../text.ts";
import type { BuiltInMetric } from "./compare.ts";
import type { MetricComparison } from "./metric-comparison.ts";

const formatMeanCount = (count: number): string => count.toLocaleString("en-US", { maximumFractionDigits: 2 });

export const VOICE_MEASURE_LABELS: Record<VoiceMeasure, string> = {
  firstWord: "first word",
  cutIns: "cut-ins",
  earlyEnds: "early ends",
  timeToStop: "time to stop",
  discardedCalls: "discarded calls",
  discardedCost: "discarded cost",
};

const METRIC_FORMATTERS: Record<BuiltInMetric, (value: number) => string> = {
  pass: formatPercent,
  latency: formatDuration,
  cost: formatDollars,
  tokens: formatCount,
  calls: formatMeanCount,
  firstWord: formatDuration,
  cutIns: formatPercent,
  earlyEnds: formatPercent,
  timeToStop: formatDuration,
  discardedCalls: formatMeanCount,
  discardedCost: formatDollars,
};

export const isBuiltInMetric = (name: string): name is BuiltInMetric => Object.hasOwn(METRIC_FORMATTERS, name);

export function formatMetricValue(metric: BuiltInMetric, value: number): string {
  return METRIC_FORMATTERS[metric](value);
}

export function formatComparedValue({ metric, score }: MetricComparison, value: number): string {
  return score ? formatScoreValue(value, score.isRate) : formatMetricValue(metric as BuiltInMetric, value);
}

/** With its sign. Pass rates differ by points, not by per cent. */
export function formatDifference(comparison: MetricComparison, value: number): string {
  const sign = value < 0 ? "-" : "+";
  return `${value === 0 ? "" : sign}${formatDifferenceSize(comparison, Math.abs(value))}`;
}

function formatDifferenceSize(comparison: MetricComparison, value: number): string {
  return formatComparedValue(comparison, value).replace("%", " pts");
}

export function formatPValue(p: number): string {
  return p < 0.001 ? "<0.001" : p.toFixed(3);
}

/** What follows a verdict. */
export function verdictDetailSuffix(comparison: MetricComparison): string {
  const { verdict, margin, detectable, withoutFailedRuns } = comparison;
  if (withoutFailedRuns) {
    const { scenarios, difference } = withoutFailedRuns;
    if (difference === null) return ", rests on failed runs alone";
    return `, ${formatDifference(comparison, difference)} in ${countWithNoun(scenarios, "scenario")} without failed runs`;
  }
  if (verdict === "equivalent") return ` within ${formatDifferenceSize(comparison, margin)}`;
  return verdict === "inconclusive" && detectable
    ? `, could detect ${formatDifferenceSize(comparison, detectable)}`
    : "";
}
