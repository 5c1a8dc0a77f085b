import { agent, call, task } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { converse, dialogue, does, moves, sleep } from "../../support/conversation.ts";

const logging = (name) => ({
  name,
  instructions: "",
  onEnter: (ctx) => ctx.state.push(`${name} enters`),
  onExit: (ctx) => ctx.state.push(`${name} exits`),
});
const billing = agent(logging("billing"));
const form = task({ ...logging("form"), result: z.string() });
const front = (tools) => ({ agent: agent({ ...logging("front"), tools }), state: () => [] });

test("a handoff waits for the whole batch, ends the sender's turn, and the receiver answers", async () => {
  const result = await converse({
    ...front({ transfer: does((ctx) => ctx.handoff(billing)), slow: does(() => sleep(500, "ok")) }),
    caller: ["A refund"],
    model: { front: [[call("transfer"), call("slow")]], billing: ["Billing."] },
  });
  expect(result.reason).toBeNull();
  expect(result.transitions[1]).toMatchObject({
    kind: "handoff",
    from: "front",
    to: "billing",
    atMs: 600,
    cause: "tool transfer",
  });
  expect(result.state).toEqual(["front enters", "front exits", "billing enters", "billing exits"]);
  expect(dialogue(result)).toEqual(["caller: A refund", "billing: Billing."]);
});

test("a hard switch takes effect at once, and cancels the tasks above the sender", async () => {
  const result = await converse({
    ...front({
      fill: does((ctx) => ctx.delegate(form)),
      watchdog: does((ctx) => sleep(1000).then(() => ctx.switchTo(billing))),
      slow: does(() => sleep(5000, "late")),
    }),
    caller: ["Hello", { say: "Anyone?", atMs: 2000 }],
    model: { front: [[call("fill"), call("watchdog"), call("slow")]], form: ["Name?"], billing: ["Billing."] },
  });
  expect(result.reason).toBeNull();
  expect(moves(result)).toEqual(["start front", "delegate front > form", "return front", "handoff billing", "end"]);
  expect(result.transitions[3].atMs).toBe(1100);
  expect(result.toolCalls.map(({ output, error }) => error ?? output)).toEqual([
    "Cancelled: hard switch.",
    undefined,
    "late",
  ]);
  expect(result.state.slice(2, 5)).toEqual(["form exits", "front exits", "billing enters"]);
});

test("ctx.end ends the conversation after the batch, with no further model call", async () => {
  const result = await converse({
    ...front({ bye: does((ctx) => ctx.end()), save: does(() => sleep(300, "saved")) }),
    caller: ["Bye", "never said"],
    model: { front: [["Goodbye.", call("bye"), call("save")]] },
    expect: { failures: "script.lines-unsaid" },
  });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: Bye", "front: Goodbye."]);
  expect(result.toolCalls[1].output).toBe("saved");
  expect(result.transitions.at(-1)).toMatchObject({ atMs: 400, cause: "agent ended the conversation" });
});

test("on a hang-up, delegate rejects and running tools get a grace period, but no more", async () => {
  const fill = does(async (ctx) => {
    try {
      await ctx.delegate(form);
    } finally {
      await sleep(2000);
      ctx.state.push(`released, aborted: ${ctx.signal.aborted}`);
    }
  });
  const result = await converse({
    ...front({ fill, endless: does(() => sleep(1e9)) }),
    caller: ["Hello", { hangUp: true, atMs: 1000 }],
    model: { front: [[call("fill"), call("endless")], "unsaid"], form: ["Name?"] },
  });
  expect(result.reason).toBeNull();
  expect(result.state.slice(2)).toEqual(["form exits", "released, aborted: true", "front exits"]);
  expect(result.toolCalls.map(({ error }) => error)).toEqual(["Cancelled: hang-up.", "cancelled"]);
  expect(result.virtualMs).toBe(31_000);
});

test("a hook that throws fails the run", async () => {
  const onEnter = () => JSON.parse("{");
  const result = await converse({
    agent: agent({ name: "a", instructions: "", onEnter }),
    caller: ["Hi"],
    model: { a: ["Hi"] },
  });
  expect(result.verdict).toBe("fail");
  expect(result.reason).toMatch(/^a: onEnter threw: /);
});

test("the receiver of a hard switch answers the turn whose answer it cut off", async () => {
  const onEnter = (ctx) => void setTimeout(() => ctx.switchTo(billing), 1100);
  const result = await converse({
    agent: agent({ name: "front", instructions: "", onEnter }),
    state: () => [],
    voice: true,
    caller: ["Hello"],
    model: { front: ["Never heard."], billing: ["Billing."] },
  });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: Hello", "billing: Billing."]);
});

test("a tool that throws after asking for a handoff keeps the conversation", async () => {
  const transfer = does((ctx) => {
    ctx.handoff(billing);
    throw new Error("closed");
  });
  const result = await converse({
    ...front({ transfer }),
    caller: ["Hello"],
    model: { front: [call("transfer"), "Sorry."] },
  });
  expect(moves(result)).toEqual(["start front", "end"]);
});
