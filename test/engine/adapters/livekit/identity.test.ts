import { llm, voice } from "@livekit/agents";
import { call } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { converse, moves, sleep } from "../../../support/conversation.ts";
import { agentOf, does, greets, talkTo, taskOf } from "./agents.ts";

const routeTo = (instructions, options, rest) => {
  const next = () => voice.Agent.create({ instructions, onEnter: greets });
  const tools = { route: does(async () => llm.handoff({ agent: next() })) };
  const agent = livekit(() => new voice.Agent({ instructions: "Route.", tools }), options);
  return converse({ agent, caller: ["go"], model: { default_agent: [call("route"), "Hello."] }, ...rest });
};

test("agents that share an id get different names, and the id stands for them all", async () => {
  const [sales, refunds] = [await routeTo("Sell."), await routeTo("Refund.")];
  expect([sales.reason, refunds.reason]).toEqual([null, null]);
  expect(moves(sales)[1]).toMatch(/^handoff default_agent#[0-9a-f]{4}$/);
  expect(moves(sales)[1]).not.toBe(moves(refunds)[1]);
  const banned = await routeTo("Sell.", {}, { expect: { neverSays: { agent: "default_agent", text: "Hello" } } });
  expect(banned.verdict).toBe("fail");

  const model = { front: [call("route")], sales: ["Hello."] };
  const named = await routeTo("Sell.", { agents: { front: "Route", sales: /Sell/ } }, { model });
  expect([named.reason, ...moves(named), named.messages.at(-1).agent]).toEqual([
    null,
    "start front",
    "handoff sales",
    "end",
    "sales",
  ]);
});

test("a task that is run twice with other instructions keeps its name", async () => {
  const ask = does(async () => [await taskOf("t").run(), await taskOf("t", { instructions: "Again." }).run()]);
  const model = { a: [call("ask")], t: ["One?", call("finish"), "Two?"] };
  const result = await talkTo({ tools: { ask } }, { caller: ["go", "yes"], model });
  expect(moves(result).filter((move) => move.startsWith("delegate"))).toEqual(["delegate a > t", "delegate a > t"]);
});

test.each([
  ["yes", call("finish"), null],
  ["no", call("finish"), "The result differs at t."],
  ["yes", "Pardon?", "t returned no result."],
])("a task is tested alone, as the root (%s, %j)", async (wanted, step, reason) => {
  const agent = livekit(() => taskOf("t"));
  const expectations = { stack: ["t"], results: { t: wanted } };
  const result = await converse({ agent, caller: ["ok"], model: { t: ["Sure?", step] }, expect: expectations });
  expect(result.reason?.slice(0, reason?.length) ?? null).toBe(reason);
});

let held;
const hold = () => {
  held = { count: 0 };
  return held;
};
test.each([
  ["an async function makes", { userData: async () => hold() }, () => {}],
  ["the app also holds", { userData: hold }, () => {}],
  [
    "is set before the session starts",
    { userData: { count: 0 } },
    (session) => Object.assign(session, { userData: hold() }),
  ],
  ["is set later", { onStart: (session) => Object.assign(session, { userData: hold() }) }, () => {}],
])("the state is userData that %s", async (_, options, prepare) => {
  const agent = livekit((session) => {
    prepare(session);
    return agentOf("a", { tools: { add: does(async () => ++held.count) } });
  }, options);
  const result = await converse({ agent, caller: ["go"], model: { a: [call("add"), "Added."] } });
  expect([result.reason, result.state]).toEqual([null, { count: 1 }]);
});

test.each([
  [[], /^a: LiveKit never spoke the result of a background tool/],
  [["Hello?"], /^null$/],
])("a background tool's result waits, without polling, for a caller who is away (%j)", async (later, reason) => {
  const trace = does(async (_, { ctx }) => {
    await ctx.update("Asking.");
    await sleep(20_000);
    return "Hull";
  });
  const result = await talkTo(
    { tools: { trace } },
    {
      caller: ["Where?", { silenceMs: 900_000 }, ...later],
      model: ({ messages }) => (messages.length === 1 ? call("trace") : "I see."),
      voice: true,
    },
  );
  expect(String(result.reason)).toMatch(reason);
});
