import type { ConfidenceInterval } from "./sign-flip.ts";

/** The 97.5th percentile of the standard normal distribution. */
export const Z_SCORE_95_CONFIDENCE = 1.959963984540054;

/** The 95% interval of a rate that was seen over `samples` independent samples. Wilson (1927), JASA 22. */
export function wilsonInterval(rate: number, samples: number): ConfidenceInterval {
  const pull = Z_SCORE_95_CONFIDENCE ** 2 / samples;
  const centre = (rate + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull);
  return [rate === 0 ? 0 : centre - reach, rate === 1 ? 1 : centre + reach];
}
