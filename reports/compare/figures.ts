/** How each metric is written for a reader. */
import type { VoiceMeasure } from "../../engine/scoring/measures.ts";
import { formatCount, formatDollars, formatDuration, formatPercent } from "../text.ts";
import type { Metric, MetricComparison } from "./compare.ts";

const formatMeanCount = (count: number): string => count.toLocaleString("en-US", { maximumFractionDigits: 2 });

export const VOICE_MEASURE_LABELS: Record<VoiceMeasure, string> = {
  firstWord: "first word",
  cutIns: "cut-ins",
  earlyEnds: "early ends",
  timeToStop: "time to stop",
  discardedCalls: "discarded calls",
  discardedCost: "discarded cost",
};

const METRIC_FORMATTERS: Record<Metric, (value: number) => string> = {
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

export function formatMetricValue(metric: Metric, value: number): string {
  return METRIC_FORMATTERS[metric](value);
}

/** With its sign. Pass rates differ by points, not by per cent. */
export function formatDifference(metric: Metric, value: number): string {
  const sign = value < 0 ? "-" : "+";
  return `${value === 0 ? "" : sign}${formatDifferenceSize(metric, Math.abs(value))}`;
}

function formatDifferenceSize(metric: Metric, value: number): string {
  return formatMetricValue(metric, value).replace("%", " pts");
}

export function formatPValue(p: number): string {
  return p < 0.001 ? "<0.001" : p.toFixed(3);
}

/** What follows a verdict. */
export function verdictMarginSuffix({ metric, verdict, margin, detectable }: MetricComparison): string {
  if (verdict === "equivalent") return ` within ${formatDifferenceSize(metric, margin)}`;
  return verdict === "inconclusive" && detectable ? `, could detect ${formatDifferenceSize(metric, detectable)}` : "";
}
