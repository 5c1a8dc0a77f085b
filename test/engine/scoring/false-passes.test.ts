/** Mistakes that a bench could let pass, or blame on the wrong party. */
import { agent, call, faultyTool, judge, run, scenario, scriptedModel, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { callingTool, converse } from "../../support/conversation.ts";

const idle = () => "ok";
const reasonOf = async (...given) => (await run(callingTool(...given))).reason;

test("a fault that could strike no call is refused", () => {
  expect(() => faultyTool({ error: "down", on: [] })).toThrow(/on/);
});

test("one script can serve the agents and a judge, and what the judge leaves is counted", async () => {
  const ruling = '{"evidence": ["done"], "verdict": "pass"}';
  const judged = (rulings) => {
    const model = scriptedModel({ a: [call("work"), "done"], judge: rulings });
    return reasonOf(idle, { model, check: judge({ criteria: "It finishes.", model }) });
  };
  expect(await judged([ruling])).toBeNull();
  expect(await judged([ruling, ruling])).toContain("for judge has 1 step left over");
});

test("an empty object or list of calls expects emptiness", async () => {
  const refund = (ctx) => Object.assign(ctx.state.refunds, { A1: 20 });
  const state = () => ({ refunds: {} });
  expect(await reasonOf(idle, { state, expect: { state: { refunds: {} } } })).toBeNull();
  expect(await reasonOf(refund, { state, expect: { state: { refunds: {} } } })).toContain("differs at state.refunds");
  expect(await reasonOf(idle, { state, expect: { state: {} } })).toContain("differs at state.");
  expect(await reasonOf(idle, { expect: { calls: [] } })).toContain("work was called");
  expect(await reasonOf(refund, { state, expect: { neverCalls: { name: "work", output: {} } } })).toContain("called");
});

test("run() checks a scenario that was changed by spreading, and its own options", async () => {
  const base = callingTool(idle);
  expect((await run({ ...base, expect: { says: ["goodbye"] } })).verdict).toBe("fail");
  await expect(run({ ...base, expects: {} })).rejects.toThrow(/Did you mean "expect"/);
  await expect(run(base, { trials: 5 })).rejects.toThrow(/Did you mean "trial"/);
  await expect(run(base, { maxCostUsd: Number.NaN })).rejects.toThrow(/maxCostUsd/);
});

test.for([
  ["throws", () => JSON.parse("{"), /state threw: .*JSON/],
  ["rejects", () => Promise.reject(new Error("no fixture")), /state threw: no fixture/],
  ["returns nothing", () => {}, /state returned nothing/],
])("a state function that %s is an error of the bench", async ([, state, reason]) => {
  const result = await run(callingTool((ctx) => ctx.state.items.push(1), { state }));
  expect(result).toMatchObject({ verdict: "error", reason: expect.stringMatching(reason) });
});

test("a state function may be async", async () => {
  const result = await run(callingTool((ctx) => ctx.state.items.push(1), { state: async () => ({ items: [] }) }));
  expect(result.state).toEqual({ items: [1] });
});

test("a misspelt key of a definition is refused, since nothing checks its types at run time", () => {
  expect(() => tool({ description: "", inputSchema: z.object({}), run: idle })).toThrow(/Did you mean "input"/);
  expect(() => tool({ description: "", parameters: z.object({}), run: idle })).toThrow(/schema as input/);
  expect(() => agent({ name: "a", instructions: "", onexit: idle })).toThrow(/Did you mean "onExit"/);
});

test("JSON that is too deep for SQLite to read never enters the trace", async () => {
  const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
  const [deep, fine] = await Promise.all([1200, 400].map((depth) => run(callingTool(() => nested(depth)))));
  expect(deep.toolCalls[0].error).toContain("nested more than 500 deep");
  expect(fine.toolCalls[0].output).toEqual(nested(400));
});

test("a turn in the middle that the agents answer with nothing fails, unless the caller did not wait", async () => {
  const mute = agent({ name: "a", instructions: "" });
  for (const voice of [false, true]) {
    const waited = await converse({ agent: mute, voice, caller: ["one", "two"], model: { a: ["", "Yes."] } });
    expect(waited.reason).toContain("Caller turn 1 was never answered.");
    const caller = ["one", { say: "two", afterMs: 50 }];
    expect((await converse({ agent: mute, voice, caller, model: { a: ["Yes."] } })).reason).toBeNull();
  }
});

test("a scenario that is defined again is the same scenario", () => {
  const once = callingTool(idle);
  expect(scenario(once)).toBe(once);
});

test("keeping the state calls no getter that the expectations do not name", async () => {
  const state = () => ({
    taken: 0,
    get next() {
      return ++this.taken;
    },
  });
  const verdictFor = async (taken) => {
    const expected = { state: { taken }, afterTurn: { 1: { state: { taken } } } };
    return (await run(callingTool(() => "ok", { state, expect: expected }))).verdict;
  };
  expect([await verdictFor(0), await verdictFor(1), await verdictFor(2)]).toEqual(["pass", "fail", "fail"]);
});
