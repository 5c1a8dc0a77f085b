import { expect, test } from "vitest";
import { randomStream } from "../../../engine/world/random.ts";
import { compareVariants } from "../../../reports/compare/compare.ts";
import { formatComparisonReport } from "../../../reports/compare/terminal.ts";
import { madeUp } from "./made-up.ts";

/** `scoresOf(isNew, scenario, trial)` gives a run's scores by name, or nothing for a run that crashed. */
function compared(scoresOf, scenarios = 8, trials = 1) {
  const draw = (variant, scenario, trial) => {
    const given = scoresOf(variant === "new", scenario, trial);
    if (!given) return { verdict: "fail" };
    const scores = Object.entries({ invariants: true, ...given }).map(([name, value]) => ({
      name,
      ...(typeof value === "object" ? value : { value: Number(value), pass: value === !!value ? value : undefined }),
    }));
    return { scores };
  };
  const report = compareVariants(madeUp({ scenarios, trials, draw }), 1);
  const scores = report.comparisons.filter(({ score }) => score);
  return { report, scores, s: scores.find(({ metric }) => metric === "s"), text: formatComparisonReport(report) };
}

test.for([
  ["higher is better", (isNew) => (isNew ? 4 : 3), { verdict: "better", difference: 1, p: 1 / 128 }],
  ["lower is better", (isNew) => ({ value: isNew ? 4 : 3, lowerIsBetter: true }), { verdict: "worse" }],
  ["the later side gives the direction", (isNew) => ({ value: +isNew, lowerIsBetter: isNew }), { verdict: "worse" }],
  ["directions conflict", (isNew, at) => ({ value: +isNew, lowerIsBetter: at > 3 }), { verdict: "inconclusive" }],
  ["a negative mean", (isNew, at) => -100 + (isNew ? (-1) ** at : 0), { verdict: "equivalent", margin: 5 }],
  ["values that cancel out", (_, at) => 20 * (-1) ** at, { verdict: "equivalent", margin: 1 }],
  ["a zero baseline", (isNew, at) => +(isNew && at === 0), { verdict: "inconclusive", margin: 0 }],
  ["a few tied rates", () => true, { verdict: "inconclusive", margin: 0.05, score: { isRate: true } }],
  ["a rate that falls", (isNew) => !isNew, { verdict: "worse", difference: -1 }],
])("%s", ([, value, expected]) => {
  expect(compared((isNew, at) => ({ s: value(isNew, at) })).s).toMatchObject(expected);
});

test("a variant does not look better for crashing where it would have scored badly", () => {
  const survivors = compared((isNew, _, trial) => (isNew && trial === 0 ? undefined : { s: 1 + 4 * trial }), 8, 2);
  expect(survivors.s).toMatchObject({ difference: 2, p: 1 / 128, verdict: "inconclusive" });
  expect(survivors.text).toContain('Some runs have no value for "s"');
  const lost = compared((isNew, at) => (isNew && at > 7 ? undefined : { s: at > 7 ? 9 : +isNew }), 12);
  expect(lost.s).toMatchObject({ scenarios: 8, verdict: "inconclusive" });
  const clear = compared((isNew, at, trial) => (isNew && at + trial === 0 ? undefined : { s: isNew }), 8, 2);
  expect(clear.s.verdict).toBe("better");
});

test("a score that one side lacks is named, and not compared", () => {
  const { scores, text } = compared((isNew) => (isNew ? { s: 1 } : {}));
  expect(scores).toEqual([]);
  expect(text).toContain('only one side has the score are left out of "s"');
});

test("any name is only text, and scores that cannot differ neither weaken a finding nor push it out of the table", () => {
  const tied = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`c${index}`, true]));
  const { scores, text } = compared((isNew) => ({ ...tied, constructor: 2, discarded: 0, "z\u001b[2J": +isNew }), 6);
  expect(scores).toHaveLength(43);
  expect(text).toMatch(/z\\u001b\[2J +6 +0 +1 .* better/);
  expect(text).toContain("The table omits 23 scores");
});

test("long names are cut, unless they would then read alike", () => {
  const long = (word) => `${"a".repeat(50)} ${word} ${"z".repeat(50)}`;
  const { text } = compared(() => ({ [long("one")]: 1, [long("two")]: 1, ["b".repeat(200)]: 1 }));
  for (const name of [long("one"), long("two"), "b…b"]) expect(text).toContain(name);
});

test("twenty scores that have not changed give a finding about as seldom as one does", () => {
  const random = randomStream("unchanged scores");
  const noise = () => Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`s${index}`, random()]));
  const suites = Array.from({ length: 100 }, () => compared(noise, 10).scores);
  const countBy = (key) => suites.filter((scores) => scores.some((score) => score[key] <= 0.05)).length;
  expect(countBy("unadjustedP")).toBeGreaterThan(50);
  expect(countBy("p")).toBeLessThan(10);
});
