/**
 * Inference on paired differences that assumes only that, were the two sides alike, each difference would be as likely
 * to have the other sign. Flipping the signs of a subset moves the total against that subset's sum, so both the test and
 * its interval are read from the sums of subsets.
 */
import { randomStream } from "../../engine/world/random.ts";

export const ALPHA = 0.05;

export type Interval = [low: number, high: number];

/** How many values are few enough to go through every subset. The interval has to sort them, so it gives up sooner. */
const EXACT_TEST_UP_TO = 20;
const EXACT_INTERVAL_UP_TO = 14;
const SAMPLED_SUBSETS = 20_000;
const VALUES_PER_BLOCK = 10;
const BLOCK_BIT_MASK = 2 ** VALUES_PER_BLOCK - 1;
/** Sums that differ by less than this share of the data are ties that rounding has split. */
const ROUNDING_TOLERANCE = 1e-12;

/** With fewer differences, even all of one sign are not significant once corrected for that many comparisons. */
export const fewestDifferences = (comparisons: number): number => Math.ceil(Math.log2((2 * comparisons) / ALPHA));

/** The two-sided p-value for a mean of zero. Fisher (1935), The Design of Experiments. */
export function signFlipP(differences: readonly number[]): number {
  // A tie is the same under either sign.
  const values = differences.filter((value) => value !== 0);
  const tolerance = ROUNDING_TOLERANCE * values.reduce((total, value) => total + Math.abs(value), 0);
  const sums = subsetSums(values, EXACT_TEST_UP_TO);
  let below = 0;
  let above = 0;
  for (const sum of sums) {
    if (sum <= tolerance) below++;
    if (sum >= -tolerance) above++;
  }
  return Math.min(1, (2 * Math.min(below, above)) / sums.length);
}

/** The means that the test would not reject; null if it could reject none. Hartigan (1969), JASA 64. */
export function signFlipInterval(differences: readonly number[]): Interval | null {
  const sums = subsetSums(differences, EXACT_INTERVAL_UP_TO);
  const sizes = subsetSums(new Array(differences.length).fill(1), EXACT_INTERVAL_UP_TO);
  const means = sums.map((sum, index) => sum / (sizes[index] as number)).filter((mean) => !Number.isNaN(mean));
  // An empty subset has no mean, and counts in both tails.
  const rank = Math.floor((ALPHA / 2) * sums.length) - (sums.length - means.length);
  if (rank < 0) return null;
  means.sort();
  return [means[rank] as number, means[means.length - 1 - rank] as number];
}

/**
 * The sum of each subset, or of a sample of them that depends only on how many values there are. The first is always
 * the empty one, which keeps a sampled p-value valid: Phipson and Smyth (2010), SAGMB 9.
 */
function subsetSums(values: readonly number[], exactUpTo: number): Float64Array {
  if (values.length <= exactUpTo) return everySum(values);
  const random = randomStream("sign flips");
  const sums = new Float64Array(SAMPLED_SUBSETS);
  for (let start = 0; start < values.length; start += 3 * VALUES_PER_BLOCK) {
    // The bits of one draw pick a subset of three whole blocks.
    const block = (offset: number): Float64Array =>
      everySum(Array.from({ length: VALUES_PER_BLOCK }, (_, index) => values[start + offset + index] ?? 0));
    const [low, middle, high] = [block(0), block(VALUES_PER_BLOCK), block(2 * VALUES_PER_BLOCK)];
    for (let draw = 1; draw < SAMPLED_SUBSETS; draw++) {
      const bits = (random() * 2 ** (3 * VALUES_PER_BLOCK)) | 0;
      const lower =
        (low[bits & BLOCK_BIT_MASK] as number) + (middle[(bits >> VALUES_PER_BLOCK) & BLOCK_BIT_MASK] as number);
      sums[draw] = (sums[draw] as number) + lower + (high[bits >> (2 * VALUES_PER_BLOCK)] as number);
    }
  }
  return sums;
}

function everySum(values: readonly number[]): Float64Array {
  const sums = new Float64Array(2 ** values.length);
  values.forEach((value, index) => {
    const known = 1 << index;
    for (let subset = 0; subset < known; subset++) sums[known + subset] = (sums[subset] as number) + value;
  });
  return sums;
}
