import { describe, expect, test } from "vitest";
import { randomStream } from "../../../engine/world/random.ts";
import { compareVariants } from "../../../reports/compare/compare.ts";
import { estimateDifference, estimateRateDifference } from "../../../reports/compare/estimate.ts";
import { madeUp } from "./made-up.ts";

const SUITES = Number(process.env.SIMULATED_SUITES ?? 150);

/** A rate that is truly 5% stays under this 99 times in 100. */
const FIVE_PERCENT = 0.05 + 2.33 * Math.sqrt((0.05 * 0.95) / SUITES);

const shareOf = (outcomes) => outcomes.filter(Boolean).length / outcomes.length;
const isFinding = ({ verdict }) => verdict === "better" || verdict === "worse";

/** Scenarios differ widely in how hard and how slow they are, and latency has a long tail. The variants are alike. */
function equalVariants(scenarios, variants) {
  const random = randomStream(`${scenarios} scenarios, ${variants.length} variants`);
  return Array.from({ length: SUITES }, () => {
    const ease = Array.from({ length: scenarios }, random);
    const draw = (_, scenario) => ({
      verdict: random() < ease[scenario] ? "pass" : "fail",
      latencyMs: (200 + 2000 * ease[scenario]) / Math.sqrt(1 - random()),
    });
    return compareVariants(madeUp({ scenarios, trials: 4, variants, draw }), 1).comparisons;
  });
}

describe("equal variants are called better or worse 5% of the time at most", () => {
  test.for([
    [6, 2],
    [20, 2],
    [100, 2],
    [12, 4],
  ])("with %i scenarios and %i variants", async ([scenarios, count], { annotate }) => {
    const suites = equalVariants(scenarios, ["a", "b", "c", "d"].slice(0, count));
    for (const metric of ["pass", "latency"]) {
      const share = shareOf(suites.map((found) => found.some((one) => one.metric === metric && isFinding(one))));
      await annotate(`${metric}: ${share}`);
      expect(share).toBeLessThanOrEqual(FIVE_PERCENT);
    }
  });
});

test.for([10, 40])("a difference of the detectable size is found about four times in five, in %i scenarios", (size) => {
  const random = randomStream(`power ${size}`);
  const noise = () => random() + random() + random() - 1.5;
  const suite = (effect) =>
    estimateDifference(Array.from({ length: size }, () => [10 + noise(), 10 + effect + noise()]));
  const detectable = Array.from({ length: 50 }, () => suite(0).detectable).reduce((a, b) => a + b) / 50;
  const power = shareOf(Array.from({ length: SUITES }, () => suite(detectable).unadjustedP <= 0.05));
  expect(power).toBeGreaterThan(0.7);
  expect(power).toBeLessThan(0.9);
});

test.for([6, 20, 100])("a variant that breaks one scenario in twenty is seldom within 5 points, in %i", (size) => {
  const random = randomStream(`breaks ${size}`);
  const suite = () => estimateRateDifference(Array.from({ length: size }, () => [1, random() < 0.05 ? 0 : 1]));
  expect(shareOf(Array.from({ length: SUITES }, () => suite().interval[0] >= -0.05))).toBeLessThanOrEqual(FIVE_PERCENT);
});
