/** A case's own scores and its judges' criteria, as the baseline keeps them. */
import { z } from "zod";
import type { Score } from "../../engine/scoring/grade.ts";
import { summariseSample } from "../statistics/sample.ts";
import { compareByName, isSummarisedScoreName } from "../statistics/score-summary.ts";
import { isPassOrFailScore } from "../statistics/totals.ts";

export const baselineScoreSchema = z.strictObject({
  name: z.string(),
  /** How many trials have a value. */
  count: z.int().positive(),
  mean: z.number(),
  sd: z.number().nonnegative(),
  isRate: z.literal(true).optional(),
  lowerIsBetter: z.literal(true).optional(),
  noisy: z.literal(true).optional(),
});

export type BaselineScore = z.output<typeof baselineScoreSchema>;

export class BaselineScoreTally {
  readonly #byName = new Map<
    string,
    Pick<BaselineScore, "isRate" | "lowerIsBetter" | "noisy"> & { values: number[] }
  >();

  add(scores: readonly Score[]): void {
    for (const score of scores) {
      const { name, value, lowerIsBetter, noisy } = score;
      if (value === null || !isSummarisedScoreName(name)) continue;
      const each = this.#byName.get(name) ?? { isRate: true, values: [] };
      this.#byName.set(name, each);
      each.values.push(value);
      each.isRate &&= isPassOrFailScore(score) || undefined;
      each.lowerIsBetter ||= lowerIsBetter || undefined;
      each.noisy ||= noisy || undefined;
    }
  }

  /** Undefined for a case that has none, so that its entry has no key for them. */
  scores(): BaselineScore[] | undefined {
    const scores = Array.from(this.#byName, ([name, { values, ...flags }]) => {
      // Sorted, so that the order of the runs does not move the last digits.
      const { count, mean, sd } = summariseSample(values.sort((a, b) => a - b));
      const isConstant = values[0] === values.at(-1);
      return {
        name,
        count,
        mean: Number(mean.toPrecision(6)),
        sd: isConstant ? 0 : Number(sd.toPrecision(3)),
        ...flags,
      };
    });
    return scores.length > 0 ? scores.sort(compareByName) : undefined;
  }
}
