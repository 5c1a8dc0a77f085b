/** How much one metric differs between two sides, and how sure that is. The scenario is the unit. */
import { mean } from "../../engine/scoring/measures.ts";
import { type ConfidenceInterval, signFlipInterval, signFlipPValue } from "../statistics/sign-flip.ts";
import { wilsonInterval, Z_SCORE_95_CONFIDENCE } from "../statistics/wilson.ts";

/** A scenario's mean on each side. */
export type PairedValues = readonly (readonly [before: number, after: number])[];

export interface DifferenceEstimate {
  /** How many scenarios it rests on. */
  scenarios: number;
  baselineMean: number;
  variantMean: number;
  /** The variant's mean less the baseline's. */
  difference: number;
  /** The difference's 95% interval, before any correction. It is null if there are too few scenarios to bound it. */
  interval: ConfidenceInterval | null;
  /** About the smallest true difference that this suite would find four times in five. */
  detectable: number | null;
  unadjustedP: number;
}

/** The 80th percentile of the standard normal distribution. */
const Z_SCORE_80TH_PERCENTILE = 0.8416212335729143;
/** The test needs six scenarios that differ. A Poisson count with this mean reaches six four times in five. */
const DIFFERING_SCENARIOS_FOR_POWER = 7.91;
/** The same figures, summed in another order, differ by less than this share. */
const ROUNDING_TOLERANCE = 1e-9;

export const areEqualButForRounding = (before: number, after: number): boolean =>
  Math.abs(after - before) <= ROUNDING_TOLERANCE * Math.abs(before);

export function estimateDifference(values: PairedValues): DifferenceEstimate {
  const differences = values.map(([before, after]) => (areEqualButForRounding(before, after) ? 0 : after - before));
  const interval = signFlipInterval(differences);
  return {
    scenarios: values.length,
    baselineMean: mean(values.map(([before]) => before)) as number,
    variantMean: mean(values.map(([, after]) => after)) as number,
    difference: mean(differences) as number,
    interval,
    detectable: interval && minDetectableDifference(interval),
    unadjustedP: signFlipPValue(differences),
  };
}

/**
 * Rates tie in most scenarios, and ties alone give an interval of no width, which overstates certainty. So an
 * interval that holds zero is widened to Wilson's upper bound for 0 out of that many scenarios.
 */
export function estimateRateDifference(values: PairedValues): DifferenceEstimate {
  const found = estimateDifference(values);
  const { scenarios, difference } = found;
  if (!found.interval) return { ...found, interval: [-1, 1] };
  const [low, high] = found.interval;
  if (low > 0 || high < 0) return found;
  const [, unseen] = wilsonInterval(0, scenarios);
  const interval: ConfidenceInterval = [
    Math.max(-1, Math.min(low, difference - unseen)),
    Math.min(1, Math.max(high, difference + unseen)),
  ];
  const detectable = Math.min(
    1,
    Math.max(minDetectableDifference(interval), DIFFERING_SCENARIOS_FOR_POWER / scenarios),
  );
  return { ...found, interval, detectable };
}

/** Miller (2024), Adding Error Bars to Evals, with the standard error read back from the interval. */
function minDetectableDifference([low, high]: ConfidenceInterval): number {
  return ((Z_SCORE_95_CONFIDENCE + Z_SCORE_80TH_PERCENTILE) * (high - low)) / (2 * Z_SCORE_95_CONFIDENCE);
}
