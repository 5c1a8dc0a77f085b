/** Variants that share a real model's answers tie exactly until they differ, and such a tie is no sample of the change. */
import { MEASURE_NAMES } from "../../engine/scoring/measures.ts";
import { averageScore } from "../statistics/totals.ts";
import { areEqualButForRounding } from "./estimate.ts";
import type { PairedCases } from "./pairing.ts";

/** The number of scenarios in which two variants on a real model tie in every figure, the measured latency included. */
export function countExactlyTiedScenarios({ pairs }: PairedCases): number {
  const tied = pairs.filter(
    ([before, after]) =>
      before.variant !== after.variant &&
      before.measured &&
      !before.planned.facts.fixedModel &&
      before.pass === after.pass &&
      MEASURE_NAMES.every((name) =>
        areEqualButForRounding(averageScore(before.totals, name) ?? 0, averageScore(after.totals, name) ?? 0),
      ),
  );
  return tied.length;
}
