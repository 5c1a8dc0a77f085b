import { expect, test } from "vitest";
import { ToolCallTally, toolCallDifferences } from "../../../reports/baseline/tool-calls.ts";
import { project } from "../../support/project.ts";

test("another tool, no tool, one more, another order, a tool that now throws and a change to one trial each fail the gate", async () => {
  const { offbook } = project({
    "a.scenario.ts": `
      import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
      const changed = Boolean(process.env.CHANGED);
      const works = tool({ description: "", run: () => "Done" });
      const hold = tool({ description: "", run() { if (changed) throw new Error("Sold out"); } });
      const desk = agent({ name: "desk", instructions: "", tools: { look: works, refund: works, hold } });
      const rounds = {
        same: [["look"], ["look"]], other: [["look"], ["refund"]], none: [["look"], []], more: [["look"], ["look", "look"]],
        order: [["look", "refund"], ["refund", "look"]], throws: [["hold"], ["hold"]],
      };
      const varied = scenario({
        name: "varied", agent: desk, caller: script(["Hi"]), trials: 2,
        model: { open: (scope) => scriptedModel({
          desk: [...Array(scope.trial === 1 ? 0 : 1 + changed).fill(call("refund")), "Hello"],
        }).open(scope) },
      });
      export default Object.entries(rounds).map(([name, both]) => scenario({
        name, agent: desk, caller: script(["Hi"]), trials: 2,
        model: scriptedModel({ desk: [...both[Number(changed)].map((tool) => call(tool)), "Hello"] }),
      })).concat(varied);`,
  });
  await offbook(["run", "--in-process", "--update-baseline"]);
  const { code, stdout } = await offbook(["run", "--in-process", "--baseline", "--json"], { CHANGED: "1" });
  const { fail, changes } = JSON.parse(stdout);
  expect([code, fail]).toEqual([1, 0]);
  const words = changes.flatMap(({ kind, scenario, message, baseline, now }) =>
    kind === "tools" ? [[scenario, message, baseline, now]] : [],
  );
  expect(words).toEqual([
    ["other", "Tool call 1 differs.", "desk.look", "desk.refund"],
    ["none", "Tool call 1 is no longer made.", "desk.look", "none"],
    ["more", "Tool call 2 is new.", "desk.look", "desk.look, desk.look"],
    ["order", "Tool call 1 differs.", "desk.look, desk.refund", "desk.refund, desk.look"],
    ["throws", "Tool call 1 now fails.", "desk.hold", "desk.hold (error)"],
    ["varied", expect.stringContaining("more or fewer tool calls"), undefined, undefined],
  ]);
});

/** From how many trials made each list of calls. A "!" marks an error. */
function side(trialsByCalls) {
  const tally = new ToolCallTally();
  let trials = 0;
  for (const [calls, times] of Object.entries(trialsByCalls)) {
    for (let time = 0; time < times; time++, trials++)
      tally.add(
        [...calls.matchAll(/(\w)(!?)/g)].map(([, tool, error]) => (error ? `${tool} (error)` : tool)),
        trials,
      );
  }
  return { toolCalls: tally.toolCalls(), trials };
}

test.for([
  [{ a: 12, ab: 8 }, { a: 12, ab: 8 }, "", ""],
  [{ a: 12, ab: 8 }, { a: 9, ba: 11 }, "", ""],
  [{ a: 19, ab: 1 }, { a: 5 }, "", ""],
  [{ a: 19, ab: 1 }, { a: 20 }, "", "b no longer occurs"],
  [{ a: 20 }, { a: 19, "a!a": 1 }, "", "a (error) is new"],
  [{ ab: 20 }, { ab: 19, ba: 1 }, "", "no longer all make the same"],
  [{ a: 20 }, { a: 19, ab: 1 }, "b is new", "b is new"],
  [{ a: 20 }, { a: 10, "": 10 }, "a occurs less often", "a occurs less often"],
  [{ a: 17, ab: 3 }, { a: 17, "ab!": 3 }, "b (error) is new", "b no longer occurs"],
  [{ a: 1, ab: 1 }, { "": 1, b: 1 }, "a no longer occurs", "a no longer occurs"],
])("from %j to %j, a real model shows %j and a script shows %j", ([before, after, ...expected]) => {
  const shown = [true, false].map((realModel) => toolCallDifferences(side(before), side(after), realModel)[0]?.message);
  expect(shown).toEqual(expected.map((text) => (text ? expect.stringContaining(text) : undefined)));
});
