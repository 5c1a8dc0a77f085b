import { call, run, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";

const SILENCE = "invariant.turn-unanswered";
const graded = (steps, wanted) => run(callingTool(() => "ok", { model: scriptedModel({ a: steps }), expect: wanted }));

test.for([
  ["it occurs", [""], { failures: SILENCE }, []],
  ["both occur", ["", "more"], { failures: [SILENCE, "script.left-over"] }, []],
  ["it does not occur", ["done"], { failures: SILENCE }, ["expectation.failures"]],
  ["another occurs too", ["", "more"], { failures: SILENCE }, ["script.left-over"]],
  ["another key is unmet", [""], { failures: SILENCE, says: "hello" }, ["expectation.says"]],
  ["the run is stopped first", [call("work")], { failures: SILENCE }, ["script.ran-out"]],
])("an expected failure, when %s", async ([, steps, wanted, codes]) => {
  const { failures, scores } = await graded(steps, wanted);
  expect(failures.map(({ code }) => code)).toEqual(codes);
  expect(scores.filter(({ pass }) => pass === false)).toHaveLength(codes.length);
});

test("a failure says how to expect it, and only some can be expected", async () => {
  expect((await graded([""])).reason).toContain(`expect: { failures: "${SILENCE}" }`);
  expect(() => graded([""], { failures: "stuck.promise" })).toThrow(SILENCE);
  expect(() => graded([""], { afterTurn: { 1: { failures: SILENCE } } })).toThrow("failures");
});
