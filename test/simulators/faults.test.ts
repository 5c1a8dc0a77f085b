import { agent, call, faultyModel, faultyTool, run, scenario, script, scriptedModel, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { dialogue } from "../support/conversation.ts";

const refund = tool({
  description: "Refunds an order.",
  input: z.object({ id: z.string() }),
  run: ({ id }, ctx) => `refund ${ctx.state.refunds.push(id)}`,
});
const clerk = agent({ name: "clerk", instructions: "", tools: { refund } });
const refunding = call("refund", { id: "A1" });

const visit = ({ steps = ["Hello"], faults = [], caller = ["hi"], ...rest }, options = {}) =>
  run(
    scenario({
      name: "t",
      agent: clerk,
      knownNames: ["billing"],
      state: () => ({ refunds: [] }),
      caller: script(caller),
      model: faultyModel(scriptedModel(Array.isArray(steps) ? { clerk: steps } : steps, { latencyMs: 400 }), faults),
      ...rest,
    }),
    options,
  );
const errors = ({ events }) => events.flatMap(({ type, error }) => (type === "model_response" && error ? [error] : []));

test.for([
  ["an error", { error: "503 overloaded", on: 1 }, 250 + 400, ["503 overloaded"]],
  ["a stall", { stallMs: 5000 }, 5000 + 400, []],
  [
    "a cut stream",
    { cut: true, on: [1, 2] },
    400 + 250 + 400 + 500 + 400,
    Array(2).fill(expect.stringMatching(/stream/)),
  ],
  ["another agent's fault", { error: "503", agent: "billing", rate: 0.99 }, 400, []],
])("after %s the script goes on where it was, and the caller has waited", async ([, faults, latencyMs, failures]) => {
  const result = await visit({ faults });
  expect([result.verdict, ...dialogue(result)]).toEqual(["pass", "caller: hi", "clerk: Hello"]);
  expect(result.turns[0].latencyMs).toBe(latencyMs);
  expect(errors(result)).toEqual(failures);
});

test("a provider that stays down fails the run, and so do steps left over behind the wrapper", async () => {
  expect((await visit({ faults: { error: "503" } })).reason).toMatch(/failed 3 times: 503/);
  expect((await visit({ steps: ["Hello", "unused"] })).failures).toMatchObject([{ kind: "script" }]);
});

test("a caller who speaks during a stall cancels the request before it reaches the model", async () => {
  const result = await visit({ faults: { stallMs: 5000, on: 1 }, caller: ["hi", { say: "hello?", atMs: 2000 }] });
  expect(result.reason).toBeNull();
  expect(result.messages.at(-1)).toMatchObject({ text: "Hello", atMs: 2400 });
});

test("a rate strikes its share of calls, the same ones for the same seed", async () => {
  const stalled = async (seed) => {
    const options = { steps: () => "ok", faults: { stallMs: 1000, rate: 0.2 }, caller: Array(2000).fill("hi") };
    return (await visit(options, { seed })).turns.flatMap(({ latencyMs }, turn) => (latencyMs > 400 ? [turn] : []));
  };
  const first = await stalled(1);
  expect(first.length / 2000).toBeCloseTo(0.2, 1);
  expect(await stalled(1)).toEqual(first);
  expect(await stalled(2)).not.toEqual(first);
});

test("a tool can be late, fail before its work, or fail after it, and each run counts its own calls", async () => {
  const faults = [
    { error: "refused", on: 1 },
    { error: "timed out", afterRunning: true, on: 2 },
    { delayMs: 9000, on: 3 },
  ];
  const options = { steps: [refunding, refunding, refunding, "Done"], tools: { refund: faultyTool(faults) } };
  for (const result of await Promise.all([visit(options), visit(options)])) {
    expect(result.toolCalls).toMatchObject([
      { error: "refused" },
      { error: "timed out" },
      { output: "refund 2", durationMs: 9000 },
    ]);
  }
});

test("a scenario can replace one tool, or wrap them all, without touching the agent", async () => {
  const steps = [refunding, "Done"];
  const replaced = await visit({ steps, tools: { refund: ({ id }, { agent }) => `${agent} pretends for ${id}` } });
  expect([replaced.toolCalls[0].output, replaced.state.refunds]).toEqual(["clerk pretends for A1", []]);
  const wrapped = await visit({
    steps,
    tools: { "*": async (_, { proceed }) => `<${await proceed()}>`, refund: (_, { proceed }) => `${proceed()}!` },
  });
  expect(wrapped.toolCalls[0].output).toBe("<refund 1!>");
  expect((await visit({ steps })).toolCalls[0].output).toBe("refund 1");
});

test("a malformed fault is refused with its place", () => {
  expect(() => faultyTool({ error: "x", rate: 20 })).toThrow(/A tool's faults, at 0\.rate/);
  expect(() => faultyModel(scriptedModel({}), [{ delayMs: 5 }])).toThrow(/delayMs/);
});
