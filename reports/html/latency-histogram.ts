import type { LatencyParts } from "../../engine/trace/turns.ts";
import type { VariantLatencies } from "../overview.ts";
import { roundUpAxisStep } from "../text.ts";
import type { PageLatencyHistogram } from "./data.ts";

const HISTOGRAM_BINS = 24;

/** A round width at which the bins reach each 99th percentile, so that one outlier cannot flatten the chart. */
export function histogramBinWidthMs(timings: readonly VariantLatencies[]): number {
  const reachMs = timings.reduce(
    (most, { latencies }) => Math.max(most, latencies.percentile(0.99) ?? 0),
    HISTOGRAM_BINS,
  );
  return roundUpAxisStep(reachMs / (HISTOGRAM_BINS - 2));
}

export function toLatencyHistogram(
  { variant, measured, latencies, parts }: VariantLatencies,
  binMs: number,
): PageLatencyHistogram {
  const bins = new Array<number>(HISTOGRAM_BINS).fill(0);
  for (const [latencyMs, turns] of latencies.counts) {
    const bin = Math.min(HISTOGRAM_BINS - 1, Math.floor(latencyMs / binMs));
    bins[bin] = (bins[bin] ?? 0) + turns;
  }
  const meanParts = { ...parts };
  for (const part of Object.keys(parts) as (keyof LatencyParts)[]) meanParts[part] /= latencies.size;
  return { variant, measured, turns: latencies.size, bins, meanParts };
}
