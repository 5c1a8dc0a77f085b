import { agent, call, harness, run, scenario, script, scriptedModel, session, task } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { dialogue, does, moves, sleep } from "../../support/conversation.ts";

const logging = (name) => ({ name, instructions: "", onExit: (ctx) => ctx.state.push(`${name} exits`) });
const form = task({ ...logging("form"), result: z.string(), tools: { done: does((ctx) => ctx.complete("Sam")) } });
const scout = agent({ ...logging("scout"), mode: "subagent" });
const audit = agent(logging("audit"));
const billing = agent({ ...logging("billing"), onEnter: (ctx) => ctx.reply("Greet.") });
const desk = agent({
  ...logging("desk"),
  onEnter: (ctx) => ctx.say("Hello."),
  tools: {
    fill: does((ctx) => ctx.delegate(form)),
    lookup: does(() => sleep(20, "shipped")),
    transfer: does((ctx) => ctx.handoff(billing)),
  },
});
const cast = (steps) => ({ agent: desk, state: () => [], model: scriptedModel(steps, { latencyMs: 5 }) });
const timeless = (events) => events.map(({ atMs, durationMs, ...rest }) => rest);

test.each([false, { wordsPerMinute: 12_000, detectionMs: 5, synthesisMs: 5 }])(
  "the same flow gives the same events on the wall clock as on the virtual one (voice: %j)",
  async (voice) => {
    const flow = {
      ...cast({
        desk: [[call("lookup"), call("missing")], ["One moment.", call("fill")], { error: "busy" }, call("transfer")],
        form: ["Name?", "Is that all?", call("done")],
        billing: [call("task", { agent: "scout", brief: "Look" }), "Billing here."],
        scout: ["Two charges."],
        audit: ["Checked.", "Goodbye."],
      }),
      agents: [scout],
      voice,
    };
    flow.harness = harness({ name: "desks", stages: [billing, audit] });
    const virtual = await run(
      scenario({
        ...flow,
        name: "flow",
        caller: script(["Hi", "Sam", { press: "1" }, "Bye"]),
        expect: { calls: { name: "missing", error: true } },
      }),
    );
    expect(virtual.reason).toBeNull();
    expect(new Set(virtual.transitions.map(({ kind }) => kind)).size).toBe(6);

    const live = session(flow);
    await live.settled();
    await live.send("Hi");
    await live.send("Sam");
    await live.press("1");
    await live.send("Bye");
    const wall = await live.hangUp();
    expect(timeless(wall.events)).toEqual(timeless(virtual.events));
    expect(wall.state).toEqual(virtual.state);
  },
);

test("send gives what the agents said in reply", async () => {
  const live = session(cast({ desk: [["One moment.", call("fill")]], form: ["Name?"] }));
  await live.settled();
  const replies = await live.send("Hi");
  expect(replies.map(({ agent, text }) => `${agent}: ${text}`)).toEqual(["desk: One moment.", "form: Name?"]);
  expect(live.events[replies[1].seq]).toMatchObject({ type: "speech", text: "Name?" });
  await live.stop();
  expect(live.state).toEqual(["form exits", "desk exits"]);
  await expect(live.send("Hello?")).rejects.toThrow("The conversation has ended.");
});

test("switchTo from outside cancels the sender and the tasks above it", async () => {
  const live = session(cast({ desk: [call("fill")], form: ["Name?"], billing: ["Billing here."] }));
  await live.send("Hi");
  live.switchTo(billing);
  await live.settled();
  const result = await live.hangUp();
  expect(moves(result)).toEqual(["start desk", "delegate desk > form", "return desk", "handoff billing", "end"]);
  expect(result.transitions[3].cause).toBe("session.switchTo");
  expect(result.toolCalls[0].error).toBe("Cancelled: hard switch.");
  expect(dialogue(result).at(-1)).toBe("billing: Billing here.");
});

test("a listener gets every event in order, and may act on the session", async () => {
  const heard = [];
  const live = session({
    ...cast({ desk: [call("transfer")] }),
    onEvent: (event) => {
      heard.push(event);
      if (event.kind === "start") void live.send("Hi");
      if (event.kind === "handoff") void live.hangUp();
    },
  });
  const result = await live.done;
  expect(moves(result)).toEqual(["start desk", "handoff billing", "end"]);
  expect(heard).toEqual(result.events);
});

test("a session that failed says why", async () => {
  const live = session({ agent: desk, state: () => [] });
  await live.send("Hi");
  await expect(live.send("Hello?")).rejects.toThrow("The conversation has ended: desk has no model.");
  expect(() => session({ agent: form })).toThrow("A session needs an agent");
});
