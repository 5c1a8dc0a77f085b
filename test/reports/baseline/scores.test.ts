import { expect, test } from "vitest";
import { randomStream } from "../../../engine/world/random.ts";
import { scoreChanges } from "../../../reports/baseline/score-changes.ts";
import { BaselineScoreTally } from "../../../reports/baseline/scores.ts";

/** A case with a value of the score for each trial. Each `checksum` is another recording of a real model. */
function entry(values, { checksum, scenario = "a", trials = values.length, ...flags } = {}) {
  const tally = new BaselineScoreTally();
  for (const value of values)
    tally.add([{ name: "s", value: Number(value), pass: value === !!value ? value : undefined, ...flags }]);
  const recorded = checksum && { realModel: true, recording: { checksum } };
  return { scenario, variant: "default", verdict: "pass", trials, scores: tally.scores(), ...recorded };
}

function outcome(before, after) {
  const { differences, notes } = scoreChanges(before, after, 0.1);
  const [first] = [...differences.values()].flat();
  return first?.message ?? (notes.length > 0 ? `Note: ${notes[0]}` : "holds");
}

const times = (count, value) => Array(count).fill(value);
const EXCUSED = "Note: 1 score worsened past the limit";

test.for([
  [[10], [9], {}, "holds"],
  [[10], [11], {}, "holds"],
  [[10], [50], {}, 'Note: The score "s" rose from 10 to 50 in a, which passes. If lower is better'],
  [[10], [8], {}, "fell by 20%, past the limit of 10%"],
  [[-10], [-10.5], {}, "holds"],
  [[-10], [-12], {}, "fell by 20%"],
  [[10], [1], { lowerIsBetter: true }, "holds"],
  [[0], [0], { lowerIsBetter: true }, "holds"],
  [[0], [1], { lowerIsBetter: true }, "rose from 0"],
  [[true, true], [true, false], {}, "fell by 50 points, past the limit of 10 points"],
  [[1], [], {}, 'No trial has the score "s"'],
  [[1], [], { noisy: true }, 'No trial has the score "s"'],
  [[], [1], {}, "Note: The baseline lacks 1 score"],
  [[5], [4], { checksum: 1 }, "fell by 20%"],
  [[5], [3], { noisy: true }, EXCUSED],
  [times(3, 5), times(3, 4), { noisy: true }, EXCUSED],
  [times(5, 5), times(5, 3), { noisy: true }, "fell by 40%"],
  [times(5, true), [true, true, true, false, false], { noisy: true }, EXCUSED],
  [times(5, true), times(5, false), { noisy: true }, "fell by 100 points"],
])("from %j to %j with %j: %s", ([before, after, flags, expected]) => {
  expect(outcome([entry(before, flags)], [entry(after, flags)])).toContain(expected);
});

test("a new recording may lack a score that only some trials had", () => {
  const after = [entry([], { checksum: 2, trials: 3 })];
  expect(outcome([entry([1], { checksum: 1, trials: 3 })], after)).toBe("holds");
  expect(outcome([entry([1, 1, 1], { checksum: 1 })], after)).toContain("No trial has");
});

test.for([1, 3, 10])("twelve scenarios of %i trials are recorded again", (trials) => {
  const random = randomStream("grades");
  const suite = (checksum, least) =>
    times(12).map((_, scenario) => {
      const grades = times(trials).map(() => least + Math.floor(3 * random()));
      return entry(grades, { checksum, scenario: `${scenario}` });
    });
  const failures = (least) => times(200).filter(() => outcome(suite(1, 3), suite(2, least)).includes("fell")).length;
  const [unchanged, twoPointsLower] = [failures(3), failures(1)];
  console.log(`${trials} trials: ${unchanged} of 200 unchanged suites fail, and ${twoPointsLower} that fell 2 points`);
  expect(unchanged).toBeLessThan(10);
  expect(twoPointsLower).toBeGreaterThan(190);
});
