import { agent, call, modelCallsOf, patterns, recast, run, scenario, script, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { does } from "../../support/conversation.ts";

const PATTERNS = ["single", "tasks", "subagents", "handoffs"];

const clock = does(() => "Noon.");
const router = agent({
  name: "front",
  instructions: "Be polite.\n\nRoute.",
  tools: { clock },
  onEnter: (ctx) => ctx.say("Welcome."),
});
const orders = agent({
  name: "orders",
  mode: "primary",
  instructions: "Be polite.\n\nFind orders.",
  tools: { clock, find: does(() => "It has shipped.") },
});
const billing = agent({
  name: "billing desk",
  mode: "subagent",
  instructions: (ctx) => `Refund up to ${ctx.state.limit}.`,
  tools: () => ({ refund: does(() => "Refunded.") }),
});
const team = { router, specialists: [orders, billing] };

const CONVERSATION = [
  { say: "Where is it?", work: { by: "orders", calls: [call("find")] }, reply: "On its way." },
  { say: "Thanks", reply: "My pleasure." },
  { say: "Refund it", work: { by: "billing desk", calls: [call("refund")] }, reply: "Done." },
  { say: "What time is it?", work: { by: "front", calls: [call("clock")] }, reply: "Noon." },
  { say: "Bye" },
];

const cast = scenario({ name: "shop", state: () => ({ limit: 50 }), ...recast(team, CONVERSATION) });

test.for(PATTERNS)("under %s the caller hears the same words, and the same tools run", async (variant) => {
  const { reason, messages, toolCalls } = await run(cast, { variant });
  expect(reason).toBeNull();
  const words = CONVERSATION.flatMap(({ say, reply }) => (reply ? [say, reply] : [say]));
  expect(messages.map(({ text }) => text)).toEqual(["Welcome.", ...words]);
  expect(toolCalls.filter(({ error }) => error)).toEqual([]);
  const own = toolCalls.map(({ name }) => name).filter((name) => ["find", "refund", "clock"].includes(name));
  expect(own).toEqual(["find", "refund", "clock"]);
});

test("each pattern moves control in its own way", async () => {
  const moves = async (variant) =>
    (await run(cast, { variant })).transitions.slice(1, -1).map(({ kind, to }) => `${kind} ${to}`);
  expect(await Promise.all(PATTERNS.map(moves))).toEqual([
    [],
    ["delegate orders", "return front", "delegate billing desk", "return front"],
    ["spawn orders", "return front", "spawn billing desk", "return front"],
    ["handoff orders", "handoff billing desk", "handoff front"],
  ]);
});

test("the single agent has everybody's instructions and tools, and what they share only once", async () => {
  const [first] = modelCallsOf((await run(cast)).events);
  expect(first.instructions).toBe("Be polite.\n\nRoute.\n\nFind orders.\n\nRefund up to 50.");
  expect(first.tools).toEqual(["clock", "find", "refund"]);
});

test("patterns() alone serves a model that routes by itself", async () => {
  const model = scriptedModel(({ agent: name, tools, messages }) => {
    const route = tools.find((tool) => tool.endsWith("billing_desk"));
    return route && messages.at(-1).role === "user" ? call(route, { brief: "Refund" }) : `${name} here`;
  });
  const live = scenario({ name: "live", agent: router, caller: script(["Refund"]), model, variants: patterns(team) });
  const last = async (variant) => (await run(live, { variant })).messages.at(-1).agent;
  expect(await Promise.all(PATTERNS.map(last))).toEqual(["front", "billing desk", "front", "billing desk"]);
});

test("a team or a conversation that cannot work is refused", () => {
  expect(() => patterns({ router, specialists: [] })).toThrow("one or more agents");
  expect(() => patterns({ router, specialists: [orders, orders] })).toThrow("apart by the name orders");
  const rival = agent({ name: "rival", instructions: "", tools: { clock: does(() => "One.") } });
  expect(() => patterns({ router, specialists: [rival] })).toThrow("two different tools named clock");
  expect(() => recast(team, [{ say: "Hi", work: { by: "sales" }, reply: "" }])).toThrow("has work for sales");
  expect(() => recast(team, [{ say: "Hi" }, { say: "Hello?" }])).toThrow("Turn 1 of recast() needs a reply");
});
