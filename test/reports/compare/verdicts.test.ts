import { expect, test } from "vitest";
import { compareVariants } from "../../../reports/compare/compare.ts";
import { madeUp } from "./made-up.ts";

function compared(suite, options) {
  const { comparisons, notes } = compareVariants(madeUp(suite), 1, options);
  const of = (metric, variant = "new") => comparisons.find((one) => one.metric === metric && one.variant === variant);
  return { of, notes: notes.map(({ text }) => text).join("\n") };
}

const verdicts = (old, now) => (variant) => ({ verdict: variant === "old" ? old : now });

test("six scenarios that all improve are enough, and five are not, however many trials they have", () => {
  const draw = verdicts("fail", "pass");
  expect(compared({ scenarios: 6, draw }).of("pass")).toMatchObject({ verdict: "better", difference: 1, p: 1 / 32 });
  const five = compared({ scenarios: 5, trials: 200, draw });
  expect(five.of("pass")).toMatchObject({ verdict: "inconclusive", p: 1 / 16, interval: [-1, 1], detectable: null });
  expect(five.notes).toContain("takes at least 6");
});

test("more is better in the pass rate, and worse in latency", () => {
  const draw = (variant) => ({
    verdict: variant === "old" ? "pass" : "fail",
    latencyMs: variant === "old" ? 500 : 900,
  });
  const { of } = compared({ scenarios: 8, draw });
  expect(of("pass")).toMatchObject({ verdict: "worse", difference: -1 });
  expect(of("latency")).toMatchObject({ verdict: "worse", difference: 400, interval: [400, 400] });
  expect(of("cost")).toBeUndefined();
});

test.for([
  ["in every scenario", () => true, 100, "inconclusive", { scenarios: 0, difference: null }],
  ["in all but five scenarios", (scenario) => scenario >= 5, 800, "inconclusive", { scenarios: 5, difference: -100 }],
  ["in half its trials, and is else as slow", (_, trial) => trial === 0, 900, "inconclusive", { difference: 0 }],
  ["in half its trials, and is else slower", (_, trial) => trial === 0, 950, "inconclusive", { difference: 50 }],
  [
    "in two scenarios, and is else quicker",
    (scenario) => scenario < 2,
    800,
    "better",
    { scenarios: 8, difference: -100 },
  ],
])("a side that fails quickly %s", ([, fails, latencyMs, verdict, withoutFailedRuns]) => {
  const drawFor = (failing) => (variant, scenario, trial) => {
    if (variant !== failing) return { latencyMs: 900 };
    return fails(scenario, trial) ? { verdict: "fail", latencyMs: 100 } : { latencyMs };
  };
  const { of, notes } = compared({ scenarios: 10, trials: 2, draw: drawFor("new") });
  expect(of("latency")).toMatchObject({ verdict, scenarios: 10, withoutFailedRuns });
  expect(notes).toMatch(/^new failed \d+ runs, and a run that fails may have skipped its work/);
  const mirrored = compared({ scenarios: 10, trials: 2, draw: drawFor("old") });
  expect(mirrored.of("latency").verdict).toBe(verdict === "better" ? "worse" : verdict);
  expect(mirrored.notes).toMatch(/^old failed/);
});

test("each further variant raises the bar", () => {
  const { of, notes } = compared({ scenarios: 6, variants: ["old", "new", "newer"], draw: verdicts("fail", "pass") });
  expect(of("pass")).toMatchObject({ verdict: "inconclusive", p: 1 / 16, unadjustedP: 1 / 32, detectable: null });
  expect(notes).toContain("takes at least 7");
  expect(notes).toContain("p is corrected");
  expect(compared({ scenarios: 6, draw: verdicts("fail", "pass") }).notes).not.toContain("p is corrected");
});

test("pass rates that always tie are equivalent only once there are enough scenarios to say so", () => {
  const ties = (scenarios, options) => compared({ scenarios, draw: verdicts("pass", "pass") }, options).of("pass");
  expect(ties(20)).toMatchObject({ verdict: "inconclusive", detectable: expect.closeTo(0.4, 1) });
  expect(ties(20, { margin: 0.2 }).verdict).toBe("equivalent");
  expect([ties(72).verdict, ties(73).verdict]).toEqual(["inconclusive", "equivalent"]);
});

test("the same figures in another order are no difference", () => {
  const draw = (variant, _, trial) => ({ latencyMs: (variant === "old" ? [0.1, 0.2, 0.3] : [0.3, 0.2, 0.1])[trial] });
  expect(compared({ scenarios: 10, trials: 3, draw }).of("latency")).toMatchObject({ verdict: "equivalent", p: 1 });
});

test("errors stay in the pass rate's denominator, and no verdict rests on them", () => {
  const broken = compared({ scenarios: 10, draw: verdicts("error", "pass") });
  expect(broken.of("pass")).toMatchObject({ baselineMean: 0, baselineErrors: 10, verdict: "inconclusive" });
  expect(broken.notes).toContain("old has 10 errors in 10 runs");
  expect(compared({ scenarios: 100, draw: verdicts("error", "error") }).of("pass").verdict).toBe("inconclusive");

  const oneError = (variant, scenario) => verdicts(scenario === 0 ? "error" : "fail", "pass")(variant);
  expect(compared({ scenarios: 10, draw: oneError }).of("pass")).toMatchObject({ verdict: "better", scenarios: 10 });
});

test("a run that an error cut short does not make its variant look quick", () => {
  const draw = (variant, _, trial) =>
    variant === "new" && trial === 0 ? { verdict: "error", latencyMs: 1 } : { latencyMs: 500 };
  expect(compared({ scenarios: 10, trials: 2, draw }).of("latency").difference).toBe(0);
});

test("runs that never took place are named", () => {
  const store = madeUp({ scenarios: 8, draw: verdicts("pass", "pass") });
  const { comparisons, notes } = compareVariants({ ...store, runs: () => store.runs().slice(0, -3) }, 1);
  expect(comparisons[0].scenarios).toBe(6);
  expect(notes.map(({ text }) => text)).toContain('Left out, for not having run on both sides: "6", "7".');
});

test.for([
  [12, 0, 0, "inconclusive"],
  [12, 1, 10, "inconclusive"],
  [12, 5, 900, "inconclusive"],
  [12, 6, 900, "worse"],
  [100, 6, 100, "worse"],
  [73, 0, 0, "equivalent"],
])("of %i scenarios that share answers, %i are slower by %i ms: %s", ([scenarios, reached, slowerMs, verdict]) => {
  const draw = (variant, scenario) => ({
    measured: true,
    latencyMs: 1000 + scenario + (variant === "new" && scenario < reached ? slowerMs : 0),
  });
  const { of, notes } = compared({ scenarios, draw });
  expect(of("latency")).toMatchObject({ verdict, p: Math.min(1, 2 ** (1 - reached)) });
  expect(of("latency").detectable === null).toBe(reached < 6);
  expect(notes).toContain(`That leaves ${reached} in which they differ`);
});
