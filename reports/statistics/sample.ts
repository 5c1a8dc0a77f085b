/** A sample's mean and spread, and how far two means can differ by chance. */

export interface SampleSummary {
  count: number;
  mean: number;
  /** The standard deviation, which is 0 for one value. */
  sd: number;
}

export function summariseSample(values: readonly number[]): SampleSummary {
  const count = values.length;
  const mean = values.reduce((sum, value) => sum + value, 0) / (count || 1);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { count, mean, sd: count > 1 ? Math.sqrt(squares / (count - 1)) : 0 };
}

const CHANCE_LIMIT_STANDARD_ERRORS = 3;

/**
 * Three standard errors of the difference of the means, with a pooled spread of at least `minSd`. Few values hide their
 * spread, so it is widened about as Student's t is. With one value on each side it is undefined.
 */
export function maxMeanDifferenceByChance(a: SampleSummary, b: SampleSummary, minSd = 0): number | undefined {
  const degrees = a.count + b.count - 2;
  if (degrees < 1 || a.count === 0 || b.count === 0) return undefined;
  const pooledSd = Math.sqrt(((a.count - 1) * a.sd ** 2 + (b.count - 1) * b.sd ** 2) / degrees);
  return (
    CHANCE_LIMIT_STANDARD_ERRORS * (1 + 3 / degrees) * Math.max(minSd, pooledSd) * Math.sqrt(1 / a.count + 1 / b.count)
  );
}
