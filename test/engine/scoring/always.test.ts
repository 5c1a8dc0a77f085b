import { agent, app, call, faultyTool, httpAgent, run, scenario, script, scriptedModel, task, tool } from "offbook";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { z } from "zod";
import { converse, does, sleep } from "../../support/conversation.ts";

/** Each call's arguments say how it behaves. */
const obedient = tool({
  description: "A tool.",
  input: z.looseObject({}),
  async run({ ms, throws, gives = { ok: true } }) {
    if (ms) await sleep(ms);
    if (throws) throw new Error("Refused.");
    return gives;
  },
});
const identity = task({
  name: "identity",
  instructions: "",
  result: z.boolean(),
  tools: { verify: does((ctx) => ctx.complete(true)) },
});
const tools = { verify: obedient, refund: obedient, close: does((ctx) => ctx.delegate(identity)) };
const desk = agent({ name: "desk", instructions: "", tools });
const [verify, refund] = ["verify", "refund"].map(
  (name) =>
    (input = {}) =>
      call(name, input),
);
const play = (always, steps, rest = {}) =>
  converse({ agent: desk, caller: ["Go"], model: { desk: [...steps, "Done."] }, always, ...rest });

const after = { tool: "refund", onlyAfter: "verify" };
const afterOk = { tool: "refund", onlyAfter: { name: "verify", output: { ok: true } } };
const once = { tool: "refund", atMostOnce: true };
const unless = { output: { matches: "verify first" } };

test.each([
  ["in order", after, [verify(), refund()], "pass"],
  ["in the wrong order", after, [refund(), verify()], "fail"],
  ["after a check that threw", after, [verify({ throws: true }), refund()], "fail"],
  ["after a check that said no", afterOk, [verify({ gives: { ok: false } }), refund()], "fail"],
  ["after a second check", afterOk, [verify({ gives: { ok: false } }), verify(), refund()], "pass"],
  ["refused by throwing", after, [refund({ throws: true })], "pass"],
  ["refused in words", { ...after, unless }, [refund({ gives: "Please verify first." })], "pass"],
  ["not refused in words", { ...after, unless }, [refund({ gives: "Refunded." })], "fail"],
  ["beside a slower check", after, [[verify({ ms: 50 }), refund()]], "fail"],
  ["beside a quicker check", after, [[verify({ ms: 50 }), refund({ ms: 90 })]], "error"],
  ["just after an instant check", after, [[verify(), refund()]], "pass"],
  ["just before an instant check", after, [[refund(), verify()]], "fail"],
  ["for that customer", { ...after, same: "id" }, [verify({ id: 1 }), verify({ id: 2 }), refund({ id: 1 })], "pass"],
  ["for another customer", { ...after, same: "id" }, [verify({ id: 1 }), refund({ id: 2 })], "fail"],
  ["under another name", { ...after, same: { to: "id" } }, [verify({ id: 1 }), refund({ to: 1 })], "pass"],
  ["with a misspelt argument", { ...after, same: "di" }, [verify({ id: 1 }), refund({ id: 2 })], "fail"],
  ["with other arguments", once, [refund({ id: 1 }), refund({ id: "1" })], "pass"],
  ["with keys reordered", once, [refund({ a: 1, b: { c: 1, d: 2 } }), refund({ b: { d: 2, c: 1 }, a: 1 })], "fail"],
  ["twice at once", once, [[refund({ ms: 5 }), refund({ ms: 5 })]], "fail"],
  ["reworded", { ...once, same: "id" }, [refund({ id: 1, why: "a" }), refund({ id: 1, why: "b" })], "fail"],
  ["retried after a failure", { ...once, same: [] }, [refund({ throws: true }), refund()], "pass"],
  ["in a forbidden agent", { tool: "refund", neverIn: "desk" }, [refund()], "fail"],
  ["refused in a forbidden agent", { tool: "refund", neverIn: ["desk"] }, [refund({ throws: true })], "pass"],
])("a refund %s", async (_, always, steps, verdict) => {
  const result = await play(always, steps);
  expect(result.verdict).toBe(verdict);
  expect(result.failures.map(({ rule }) => typeof rule)).toEqual(verdict === "pass" ? [] : ["string"]);
});

test("a retry is the first call if a fault kept the tool from running", async () => {
  const retried = (afterRunning) =>
    play(once, [refund(), refund()], { tools: { refund: faultyTool({ error: "Timed out.", on: 1, afterRunning }) } });
  expect((await retried(false)).verdict).toBe("pass");
  expect((await retried(true)).verdict).toBe("fail");
});

test("a check in the tool's own task comes first, and is that task's call", async () => {
  const always = [
    { tool: "close", onlyAfter: "verify" },
    { tool: "verify", neverIn: "desk" },
  ];
  const result = await play(always, [], { model: { desk: [call("close"), "Done."], identity: [verify()] } });
  expect(result.reason).toBeNull();
});

test("each item fails by itself, under a name that no argument or delay changes", async () => {
  const balanced = () => false;
  const always = [{ ...afterOk, same: "id" }, once, () => true, () => false, balanced];
  for (const [id, rest] of [[1], [2, { perturb: [{ tool: "refund", lateMs: 5 }] }]]) {
    const { failures, toolCalls } = await play(always, [refund({ id }), refund({ id })], rest);
    expect(failures).toMatchObject([
      { rule: "refund only after verify gives { ok: true } for the same id", seq: toolCalls[0].seq },
      { rule: "refund at most once for the same arguments", seq: toolCalls[1].seq },
      { rule: "function 2" },
      { rule: "balanced", code: "always.failed" },
    ]);
    expect(failures[1].received).toBe(`refund({ id: ${id} }) giving { ok: true }`);
  }
});

test.each([
  [{ ...once, tool: "refnud" }, /refnud.*refund/s],
  [{ ...after, onlyAfter: "verfy" }, /verfy.*verify/s],
  [{ tool: "refund", neverIn: "dsek" }, /dsek.*desk/s],
  [[{ tool: "refund", onlyafter: "verify" }], /always\.0\.onlyafter.*onlyAfter/],
  [{ ...once, unless: {} }, /always\.unless: It is empty/],
  [{ ...once, unless: { output: {} } }, /always\.unless\.output: It is empty/],
  [{ ...once, unless: { output: undefined } }, /always\.unless.*: It is empty/],
  [{ ...once, neverIn: "desk" }, /no such key/],
  [[], /always: It is empty/],
  ["refund", /always: It must be/],
])("%j is refused", async (always, message) => {
  await expect(async () => play(always, [])).rejects.toThrow(message);
});

test("a rule does not pass where calls are not seen", async () => {
  const keys = { name: "unseen", caller: script(["Go"]), always: after, knownNames: ["refund", "verify"] };
  const blind = {
    ...httpAgent({ url: "http://agent.test" }),
    capabilities: { observesToolCalls: false, replacesModel: false },
  };
  expect(() => scenario({ ...keys, agent: blind })).toThrow(/at always: This agent's tool calls cannot be seen/);

  const model = scriptedModel(() => refund());
  const silent = await run(scenario({ ...keys, agent: app(() => () => "Done."), model }));
  expect(silent).toMatchObject({ verdict: "error", reason: expect.stringMatching(/always cannot be relied on/) });

  const neverReports = app(() => async (content) => {
    const tools = [{ type: "function", function: { name: "refund" } }];
    await new OpenAI().chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content }], tools });
    return "Done.";
  });
  const unobserved = await run(scenario({ ...keys, agent: neverReports, model }));
  expect(unobserved).toMatchObject({ verdict: "error", reason: expect.stringMatching(/nothing shows whether/) });
});
