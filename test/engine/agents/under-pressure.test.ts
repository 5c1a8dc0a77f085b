/** With a voice, a word takes 400 ms, detection 500 ms and synthesis 200 ms. The model takes 100 ms. */
import { agent, call, modelCallsOf, run, scenario, script, task, tool } from "offbook";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { converse, dialogue, does, moves, sleep } from "../../support/conversation.ts";

const desk = (tools, extra = {}) => agent({ name: "desk", instructions: "", tools, ...extra });
const form = (name = "form", extra = {}) =>
  task({ name, instructions: "", result: z.string(), tools: { done: does((ctx) => ctx.complete(name)) }, ...extra });
const other = (name, extra = {}) => agent({ name, instructions: "", ...extra });
const delegates = (target) => does((ctx) => ctx.delegate(target));
const handsTo = (target, afterMs = 0) => does((ctx) => sleep(afterMs).then(() => ctx.handoff(target)));
const lastShown = (result) =>
  modelCallsOf(result.events)
    .at(-1)
    .thread.slice()
    .map((message) => message.calls?.map(({ name }) => name).join() ?? message.text);
const outcomes = (result) => result.toolCalls.map(({ output, error }) => error ?? output);

test("interrupting the speech that accompanies a delegation cannot tear it down, and the words reach the task", async () => {
  const result = await converse({
    agent: desk({ fill: delegates(form()) }),
    voice: true,
    caller: ["Hello", { say: "Be quick", on: { speaks: "desk" }, afterMs: 500 }],
    model: { desk: [["Let me take your details.", call("fill")]], form: ["Name?"] },
  });
  expect(result.reason).toBeNull();
  expect(result.messages.slice(1)).toMatchObject([
    { role: "user", agent: "form", text: "Be quick" },
    { agent: "desk", text: "Let me take your details." },
    { agent: "form", text: "Name?" },
  ]);
  expect(lastShown(result)).toEqual(["Hello", "Let me take your details.", "Be quick"]);
});

describe.each([false, true])("the caller speaks during a switch (voice: %s)", (voice) => {
  const onEnter = (ctx) => ctx.reply("Open.");
  const switches = {
    delegation: (ctx) => ctx.delegate(form("next", { onEnter })),
    handoff: (ctx) => ctx.handoff(other("next", { onEnter })),
    "hard switch": (ctx) => ctx.switchTo(other("next", { onEnter })),
  };

  test.each(Object.keys(switches))("after a %s, the successor gets the words once and opens once", async (kind) => {
    for (let afterMs = 0; afterMs <= 1500; afterMs += 50) {
      const result = await converse({
        agent: desk({ move: does((ctx) => sleep(300).then(() => switches[kind](ctx))) }, { onExit: () => sleep(200) }),
        voice,
        caller: ["Hello", { say: "Wait", on: { calls: "move" }, afterMs }],
        model: ({ agent, instructions }) => (agent === "desk" ? call("move") : instructions ? "Welcome." : "Go on."),
      });
      expect(result.reason).toBeNull();
      expect(result.messages.find(({ text }) => text === "Wait").agent).toBe("next");
      expect(lastShown(result).filter((text) => text === "Wait")).toHaveLength(1);
      expect(result.events.filter(({ type, text }) => type === "model_response" && text === "Welcome.")).toHaveLength(
        1,
      );
    }
  });
});

test("two delegations in one batch run one after the other, and both get results", async () => {
  const result = await converse({
    agent: desk({ first: delegates(form("a")), second: delegates(form("b")) }),
    caller: ["Hello", "Sam"],
    model: { desk: [[call("first"), call("second")], "Thanks."], a: ["Name?", call("done")], b: [call("done")] },
  });
  expect(result.reason).toBeNull();
  expect(moves(result).slice(1, -1)).toEqual(["delegate desk > a", "return desk", "delegate desk > b", "return desk"]);
  expect(lastShown(result).slice(-3)).toEqual(["first,second", "a", "b"]);
});

test("of two handoffs in one batch the first in call order wins, though it is the slower", async () => {
  const result = await converse({
    agent: desk({ first: handsTo(other("sales"), 500), second: handsTo(other("billing")) }),
    caller: ["Hello"],
    model: { desk: [[call("first"), call("second")]], sales: ["Sales."] },
  });
  expect(result.reason).toBeNull();
  expect(moves(result)).toEqual(["start desk", "handoff sales", "end"]);
  expect(outcomes(result)).toEqual([undefined, "Not handed to billing: the conversation is already going to sales."]);
});

test.each([
  [100, 900, ["transfer", "plain"]],
  [900, 100, ["transfer", "plain"]],
  [100, 900, ["plain", "transfer"]],
  [900, 100, ["plain", "transfer"]],
])("a handoff at %i ms holds beside a plain tool of %i ms, called as %j", async (handoffMs, plainMs, order) => {
  const result = await converse({
    agent: desk({ transfer: handsTo(other("sales"), handoffMs), plain: does(() => sleep(plainMs, "found")) }),
    caller: ["Hello"],
    model: { desk: [order.map((name) => call(name))], sales: ["Sales."] },
  });
  expect(result.reason).toBeNull();
  expect(result.transitions[1]).toMatchObject({ to: "sales", atMs: 1000 });
  expect(lastShown(result)).toContain("found");
});

test.each([0, 500])(
  "a sibling that speaks for the parked parent after %i ms waits until it resumes",
  async (afterMs) => {
    const notify = does(async (ctx) => {
      if (afterMs > 0) await sleep(afterMs);
      await ctx.say("Your parcel is here.");
    });
    const result = await converse({
      agent: desk({ fill: delegates(form()), notify }),
      caller: ["Hello", { say: "Sam", atMs: 2000 }],
      model: { desk: [[call("fill"), call("notify")], "Thanks."], form: ["Name?", call("done")] },
    });
    expect(result.reason).toBeNull();
    expect(dialogue(result).slice(1)).toEqual([
      "form: Name?",
      "caller: Sam",
      "desk: Your parcel is here.",
      "desk: Thanks.",
    ]);
  },
);

describe.each([false, true])("an interruption (voice: %s)", (voice) => {
  test.each([500, 1000, 1050])("%i ms into a tool of a second leaves it run once, and in history", async (afterMs) => {
    const result = await converse({
      agent: desk({ charge: does((ctx) => sleep(1000, "charged", { signal: ctx.signal })) }),
      voice,
      caller: ["Pay", { say: "Wait", on: { calls: "charge" }, afterMs }],
      model: { desk: [call("charge"), "It is paid."] },
    });
    expect(result.reason).toBeNull();
    expect(outcomes(result)).toEqual(["charged"]);
    expect(lastShown(result)).toEqual(["Pay", "charge", "charged", "Wait"]);
  });
});

test("after an interruption mid-sentence, history keeps only the words that were heard", async () => {
  const result = await converse({
    agent: desk({ fill: delegates(form()) }),
    voice: true,
    caller: ["Hello", { say: "Stop", on: { speaks: "form" }, afterMs: 1300 }],
    model: { desk: [call("fill")], form: ["One two three four five.", "Yes?"] },
  });
  expect(result.reason).toBeNull();
  expect(result.messages[1]).toMatchObject({ text: "One two three", interrupted: true });
  expect(result.events.find(({ type }) => type === "speech").unheard).toBe("four five.");
  expect(lastShown(result)).toEqual(["Hello", "One two three", "Stop"]);
});

test("a provider's own record of a message is kept only if all of it was heard", async () => {
  const model = { open: () => ({ respond: async () => ({ text: "One two three.", native: { itemId: "msg_1" } }) }) };
  const caller = script(["Hello", { say: "Stop", on: { speaks: true }, afterMs: 500 }, "Thanks"]);
  const { events } = await run(scenario({ name: "test", agent: desk({}), voice: true, caller, model }));
  const spoken = modelCallsOf(events)
    .at(-1)
    .thread.slice()
    .filter(({ role }) => role === "assistant");
  expect(spoken.map(({ text, native }) => [text, native])).toEqual([
    ["One", undefined],
    ["One two three.", { itemId: "msg_1" }],
  ]);
});

describe.each([
  ["hangUp", "hang-up"],
  ["stop", "stop"],
])("on a %s", (step, cause) => {
  test.each([0, 1, 2, 3])("at depth %i, signals abort and the stack unwinds in order", async (depth) => {
    const names = ["desk", "a", "b", "c"];
    const level = (index) => ({
      tools: { deeper: does((ctx) => ctx.delegate(form(names[index + 1], level(index + 1)))) },
      onExit: (ctx) => ctx.state.push(`${names[index]} ${ctx.signal.reason.message}`),
    });
    const result = await converse({
      agent: desk({}, level(0)),
      state: () => [],
      caller: ["Hello", { [step]: true, atMs: depth * 100 + 50 }],
      model: () => call("deeper"),
    });
    const unwinding = names.slice(0, depth + 1).reverse();
    expect(result.reason).toBeNull();
    expect(result.state).toEqual(unwinding.map((name) => `${name} Cancelled: ${cause}.`));
    expect(result.transitions.slice(depth + 1).map(({ from }) => from)).toEqual(unwinding);
    expect(result.transitions.at(-1)).toMatchObject({ kind: "end", cause, atMs: depth * 100 + 50 });
  });
});

test("an unknown tool, malformed arguments and a tool that throws each give the model an error result", async () => {
  const lookup = tool({
    description: "",
    input: z.object({ id: z.string() }),
    run: () => Promise.reject(new Error("down")),
  });
  const calls = [call("missing"), call("lookup", '{"id'), call("lookup", {}), call("lookup", { id: "A1" })];
  const result = await converse({ agent: desk({ lookup }), caller: ["Hello"], model: { desk: [calls, "Sorry."] } });
  expect(result.failures.map(({ code }) => code)).toEqual(Array(3).fill("agent.bad-call"));
  expect(lastShown(result).slice(2)).toEqual([
    "Error: There is no tool named missing. Available: lookup.",
    'Error: The arguments are not a JSON object: {"id',
    "Error: id is required",
    "Error: down",
  ]);
});

test.each([
  ["answers", ({ tools }) => (tools.length > 0 ? call("again") : "I give up."), "I give up."],
  ["still calls", () => call("again"), "Sorry, I could not finish that."],
])(
  "a model that calls tools without end loses them at the cap, and if it then %s, words follow",
  async (_, model, words) => {
    const result = await converse({ agent: desk({ again: does(() => "more") }), caller: ["Hello"], model });
    expect(result.failures).toMatchObject([{ code: "agent.step-cap" }]);
    expect(result.toolCalls).toHaveLength(50);
    expect(dialogue(result)).toEqual(["caller: Hello", `desk: ${words}`]);
  },
);

test("agents that hand off in a circle end the run, which names the cycle", async () => {
  const sales = other("sales", { tools: { pass: does((ctx) => ctx.handoff(billing)) } });
  const billing = other("billing", { tools: { pass: handsTo(sales) } });
  const result = await converse({ agent: sales, caller: ["Hello"], model: () => call("pass") });
  expect(result.failures.map(({ message }) => message)).toEqual([
    "billing: Control moved 100 times with no word from the caller: billing > sales > billing.",
  ]);
  expect(result.transitions.at(-1)).toMatchObject({ kind: "end", cause: "failure" });
});

test("tasks that nest without end do too", async () => {
  const a = form("a", { onEnter: (ctx) => ctx.delegate(b) });
  const b = form("b", { onEnter: (ctx) => ctx.delegate(a) });
  const result = await converse({
    agent: desk({ fill: delegates(a) }),
    caller: ["Hello"],
    model: { desk: [call("fill")] },
  });
  expect(result.failures.map(({ message }) => message)).toEqual(["b: Tasks nested 32 deep: b > a > b."]);
  expect(result.transitions.filter(({ kind }) => kind === "return")).toHaveLength(32);
});

test("a task's request holds no call of the parked parent's batch, finished or not", async () => {
  const result = await converse({
    agent: desk({ lookup: does(() => "found"), fill: delegates(form()) }),
    caller: ["Hello"],
    model: { desk: [call("lookup"), [call("lookup"), call("fill")]], form: ["Name?"] },
  });
  expect(result.reason).toBeNull();
  expect(lastShown(result)).toEqual(["Hello", "lookup", "found"]);
});
