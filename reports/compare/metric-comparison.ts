/** One metric of a variant against its baseline, and the verdict on it. */
import { mean } from "../../engine/scoring/measures.ts";
import { type ConfidenceInterval, SIGNIFICANCE_LEVEL } from "../statistics/sign-flip.ts";
import { type DifferenceEstimate, estimateDifference, estimateRateDifference, type PairedValues } from "./estimate.ts";

export interface MetricComparison extends DifferenceEstimate {
  baseline: string;
  variant: string;
  /** A `BuiltInMetric`, or the name of a scenario's score or of a judge's criterion. */
  metric: string;
  /** After Holm's correction across the variants, and for a score across all the scores too. */
  p: number;
  /** The largest difference that counts as none, in the metric's unit. */
  margin: number;
  verdict: "better" | "worse" | "equivalent" | "inconclusive";
  /** For "pass": Wilson's 95% interval for each side's rate, with the scenarios as the samples. */
  baselineInterval?: ConfidenceInterval;
  variantInterval?: ConfidenceInterval;
  /** For "pass": how many runs of each side were errors. */
  baselineErrors?: number;
  variantErrors?: number;
  /** Set if the side with the lower figure failed some runs: the same comparison without those runs. */
  withoutFailedRuns?: { scenarios: number; difference: number | null };
  /** Set only for a scenario's score or a judge's criterion. */
  score?: ScoreScale;
}

export interface ScoreScale {
  /** It lies between 0 and 1, and its margin is in points. */
  isRate: boolean;
  lowerIsBetter: boolean;
}

export type EstimateWithMargin = DifferenceEstimate & Pick<MetricComparison, "margin">;

/** The margin is a share of the baseline's mean magnitude, since a score's values may be negative or cancel out. */
export function estimateWithMargin(values: PairedValues, isRate: boolean, share: number): EstimateWithMargin {
  if (isRate) return { ...estimateRateDifference(values), margin: share };
  return { ...estimateDifference(values), margin: share * (mean(values.map(([before]) => Math.abs(before))) ?? 0) };
}

export function comparisonVerdict(
  { difference, interval, margin }: EstimateWithMargin,
  p: number,
  lowerIsBetter: boolean,
): MetricComparison["verdict"] {
  if (p <= SIGNIFICANCE_LEVEL) return (lowerIsBetter ? -difference : difference) > 0 ? "better" : "worse";
  return interval?.every((end) => Math.abs(end) <= margin) ? "equivalent" : "inconclusive";
}
