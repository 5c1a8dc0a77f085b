/** How each metric is written for a reader. */
import { count, dollars, duration, percent } from "../text.ts";
import type { Comparison, Metric } from "./compare.ts";

const METRIC_FORMATTERS: Record<Metric, (value: number) => string> = {
  pass: percent,
  latency: duration,
  cost: dollars,
  tokens: count,
  calls: (calls) => calls.toLocaleString("en-US", { maximumFractionDigits: 2 }),
};

export function formatFigure(metric: Metric, value: number): string {
  return METRIC_FORMATTERS[metric](value);
}

/** With its sign. Pass rates differ by points, not by per cent. */
export function formatDifference(metric: Metric, value: number): string {
  const sign = value < 0 ? "-" : "+";
  return `${value === 0 ? "" : sign}${formatSize(metric, Math.abs(value))}`;
}

function formatSize(metric: Metric, value: number): string {
  return formatFigure(metric, value).replace("%", " pts");
}

export function formatP(p: number): string {
  return p < 0.001 ? "<0.001" : p.toFixed(3);
}

/** What follows a verdict. */
export function qualifier({ metric, verdict, margin, detectable }: Comparison): string {
  if (verdict === "equivalent") return ` within ${formatSize(metric, margin)}`;
  return verdict === "inconclusive" && detectable ? `, could detect ${formatSize(metric, detectable)}` : "";
}
