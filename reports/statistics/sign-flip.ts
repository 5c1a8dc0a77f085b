/**
 * Inference on paired differences that assumes only that, were the two sides alike, each difference would be as likely
 * to have the other sign. Flipping the signs of a subset moves the total against that subset's sum, so both the test and
 * its interval are read from the sums of subsets.
 */
import { randomStream } from "../../engine/world/random.ts";

export const SIGNIFICANCE_LEVEL = 0.05;

export type ConfidenceInterval = [low: number, high: number];

/** How many values are few enough to go through every subset. The interval has to sort them, so it gives up sooner. */
const MAX_VALUES_FOR_EXACT_TEST = 20;
const MAX_VALUES_FOR_EXACT_INTERVAL = 14;
const SUBSET_SAMPLE_COUNT = 20_000;
const VALUES_PER_SUM_TABLE = 10;
const SUM_TABLE_INDEX_MASK = 2 ** VALUES_PER_SUM_TABLE - 1;
/** Sums that differ by less than this share of the data are ties that rounding has split. */
const ROUNDING_TOLERANCE = 1e-12;

/** With fewer differences, even all of one sign are not significant once corrected for that many comparisons. */
export const minSamplesForSignificance = (comparisons: number): number =>
  Math.ceil(Math.log2((2 * comparisons) / SIGNIFICANCE_LEVEL));

/** The two-sided p-value for a mean of zero. Fisher (1935), The Design of Experiments. */
export function signFlipPValue(differences: readonly number[]): number {
  // A tie is the same under either sign.
  const values = differences.filter((value) => value !== 0);
  const tolerance = ROUNDING_TOLERANCE * values.reduce((total, value) => total + Math.abs(value), 0);
  const sums = exactOrSampledSubsetSums(values, MAX_VALUES_FOR_EXACT_TEST);
  let below = 0;
  let above = 0;
  for (const sum of sums) {
    if (sum <= tolerance) below++;
    if (sum >= -tolerance) above++;
  }
  return Math.min(1, (2 * Math.min(below, above)) / sums.length);
}

/** The means that the test would not reject; null if it could reject none. Hartigan (1969), JASA 64. */
export function signFlipInterval(differences: readonly number[]): ConfidenceInterval | null {
  const sums = exactOrSampledSubsetSums(differences, MAX_VALUES_FOR_EXACT_INTERVAL);
  const sizes = exactOrSampledSubsetSums(new Array(differences.length).fill(1), MAX_VALUES_FOR_EXACT_INTERVAL);
  const means = sums.map((sum, index) => sum / (sizes[index] as number)).filter((mean) => !Number.isNaN(mean));
  // An empty subset has no mean, and counts in both tails.
  const rank = Math.floor((SIGNIFICANCE_LEVEL / 2) * sums.length) - (sums.length - means.length);
  if (rank < 0) return null;
  means.sort();
  return [means[rank] as number, means[means.length - 1 - rank] as number];
}

/**
 * The sum of each subset, or of a sample of them that depends only on how many values there are. The first is always
 * the empty one, which keeps a sampled p-value valid: Phipson and Smyth (2010), SAGMB 9.
 */
function exactOrSampledSubsetSums(values: readonly number[], exactUpTo: number): Float64Array {
  if (values.length <= exactUpTo) return allSubsetSums(values);
  const random = randomStream("sign flips");
  const sums = new Float64Array(SUBSET_SAMPLE_COUNT);
  for (let start = 0; start < values.length; start += 3 * VALUES_PER_SUM_TABLE) {
    // The bits of one draw pick a subset of three whole blocks.
    const block = (offset: number): Float64Array =>
      allSubsetSums(Array.from({ length: VALUES_PER_SUM_TABLE }, (_, index) => values[start + offset + index] ?? 0));
    const [low, middle, high] = [block(0), block(VALUES_PER_SUM_TABLE), block(2 * VALUES_PER_SUM_TABLE)];
    for (let draw = 1; draw < SUBSET_SAMPLE_COUNT; draw++) {
      const bits = (random() * 2 ** (3 * VALUES_PER_SUM_TABLE)) | 0;
      const lower =
        (low[bits & SUM_TABLE_INDEX_MASK] as number) +
        (middle[(bits >> VALUES_PER_SUM_TABLE) & SUM_TABLE_INDEX_MASK] as number);
      sums[draw] = (sums[draw] as number) + lower + (high[bits >> (2 * VALUES_PER_SUM_TABLE)] as number);
    }
  }
  return sums;
}

function allSubsetSums(values: readonly number[]): Float64Array {
  const sums = new Float64Array(2 ** values.length);
  values.forEach((value, index) => {
    const known = 1 << index;
    for (let subset = 0; subset < known; subset++) sums[known + subset] = (sums[subset] as number) + value;
  });
  return sums;
}
