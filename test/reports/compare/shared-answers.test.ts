import { expect, test } from "vitest";
import { randomStream } from "../../../engine/world/random.ts";
import { compareVariants } from "../../../reports/compare/compare.ts";
import { madeUp } from "./made-up.ts";

const SUITES = Number(process.env.SIMULATED_SUITES ?? 150);
const SWAPPED_SCENARIOS = process.env.SIMULATED_SUITES ? 12 : 8;
const METRICS = ["pass", "latency"];

/** For each scenario, its run under two equal variants. They share five calls, and `reach` of them go on to differ in a sixth. */
function drawSharedRuns(random, scenarios, reach) {
  const call = (slipRate) => ({ slips: random() < slipRate, latencyMs: 200 / Math.sqrt(1 - random()) });
  const runOf = (calls) => ({
    measured: true,
    verdict: calls.some(({ slips }) => slips) ? "fail" : "pass",
    latencyMs: calls.reduce((total, { latencyMs }) => total + latencyMs, 0) / calls.length,
  });
  return Array.from({ length: scenarios }, () => {
    const shared = Array.from({ length: 5 }, () => call(0.1));
    const differs = random() < reach;
    return [0, 1].map(() => runOf(differs ? [...shared, call(0.5)] : shared));
  });
}

/** By metric, the share of the suites in which `compare` says better or worse. */
function findingRates(count, suiteAt) {
  const found = Array.from({ length: count }, (_, index) => {
    const runs = suiteAt(index);
    const draw = (variant, scenario) => runs[scenario][Number(variant === "new")];
    const { comparisons } = compareVariants(madeUp({ scenarios: runs.length, draw }), 1);
    return comparisons.flatMap(({ metric, verdict }) => (/better|worse/.test(verdict) ? metric : []));
  }).flat();
  return METRICS.map((metric) => found.filter((each) => each === metric).length / count);
}

test("of all the ways in which equal variants' answers could have been dealt, at most 5% give a finding", async ({
  annotate,
}) => {
  const runs = drawSharedRuns(randomStream("swaps"), SWAPPED_SCENARIOS, 1);
  const ratesOf = (pairs) =>
    findingRates(2 ** pairs.length, (bits) => pairs.map((pair, at) => (bits & (1 << at) ? pair.toReversed() : pair)));
  const rates = ratesOf(runs);
  // A verdict on latency must also hold without the failed runs, so only passing ones show the test's own level.
  const [, level] = ratesOf(runs.map((pair) => pair.map((run) => ({ ...run, verdict: "pass" }))));
  await annotate(`${METRICS}: ${rates}; latency where every run passes: ${level}`);
  expect(Math.max(...rates, level)).toBeLessThanOrEqual(0.05);
  expect(level).toBeGreaterThan(0.04);
});

test.for([1, 0.5])(
  "false findings are within chance of 5% where a share %d of 12 scenarios differ",
  async (reach, { annotate }) => {
    const random = randomStream(`reach ${reach}`);
    const rates = findingRates(SUITES, () => drawSharedRuns(random, 12, reach));
    await annotate(`${METRICS}: ${rates}`);
    expect(Math.max(...rates)).toBeLessThanOrEqual(0.05 + 2.33 * Math.sqrt((0.05 * 0.95) / SUITES));
  },
);
