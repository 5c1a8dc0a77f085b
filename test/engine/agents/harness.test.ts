import { agent, call, harness, modelCallsOf } from "offbook";
import { expect, test } from "vitest";
import { converse, dialogue, does, moves, sleep } from "../../support/conversation.ts";

const member = (name, extra = {}) =>
  agent({
    name,
    instructions: `You ${name}.`,
    mode: "primary",
    onExit: (ctx) => ctx.state.push(`${name} exits`),
    ...extra,
  });
const [plan, build, review] = ["plan", "build", "review"].map((name) => member(name));
const scout = member("scout", {
  mode: "subagent",
  tools: { read: does((ctx) => sleep(5000, "", { signal: ctx.signal })) },
});
const chain = (stages = [plan, build, review]) => ({
  agent: plan,
  harness: harness({ name: "chain", stages }),
  state: () => [],
});
const handTo = (to_agent) =>
  call("agent_handoff", { to_agent, summary: "It is planned.", next_steps: ["Edit", "Test"] });

test("without a harness, the model never sees agent_handoff", async () => {
  const result = await converse({
    ...chain(),
    harness: undefined,
    agents: [build],
    caller: ["Go"],
    model: { plan: [handTo("build"), "I cannot."] },
  });
  expect(modelCallsOf(result.events)[0].tools).toEqual([]);
  expect(result.toolCalls[0].error).toBe("There is no tool named agent_handoff. Available: none.");
});

test("agent_handoff ends the sender's turn; the receiver gets the transcript, and the summary as a directive", async () => {
  const result = await converse({
    ...chain(),
    caller: ["Go"],
    model: { plan: [["Two steps.", handTo("review")]], review: ["Fine."] },
  });
  expect(result.reason).toBeNull();
  expect(result.transitions[1]).toMatchObject({ kind: "handoff", to: "review", cause: "tool agent_handoff" });
  const { instructions, thread } = modelCallsOf(result.events)[1];
  expect(instructions).toBe(
    "You review.\n\nplan handed this conversation to you: It is planned.\nNext steps: Edit; Test",
  );
  expect(thread.slice().map(({ text }) => text)).toEqual(["Go", "Two steps.", "", "Handed to review."]);
});

test("its targets are the stages and the listed agents that can lead", async () => {
  const result = await converse({
    ...chain(),
    agents: [scout, member("docs", { mode: "all" })],
    caller: ["Go"],
    model: { plan: [handTo("scout"), handTo("docs")], docs: ["Written."] },
    expect: { calls: { name: "agent_handoff", error: true } },
  });
  expect(result.reason).toBeNull();
  expect(result.toolCalls[0].error).toMatch(/^to_agent: .*"build"\|"review"\|"docs"$/);
  expect(moves(result)).toEqual(["start plan", "handoff docs", "end"]);
});

test("when a stage ends its turn the next one starts, and a condition can send the work back", async () => {
  const next = (ctx) => (ctx.state.includes("review exits") ? "done" : build);
  const result = await converse({
    ...chain([plan, build, { agent: review, next }]),
    caller: ["Go"],
    model: { plan: ["Planned."], build: ["Built.", "Mended."], review: ["Not yet.", "Good."] },
  });
  expect(result.reason).toBeNull();
  expect(result.transitions.slice(1, -1).map(({ to, cause }) => `${to}, by ${cause}`)).toEqual(
    ["build", "review", "build", "review"].map((name) => `${name}, by harness chain`),
  );
  const transcript = modelCallsOf(result.events).at(-1).thread.slice();
  expect(transcript.map(({ text }) => text)).toEqual(["Go", "Planned.", "Built.", "Not yet.", "Mended."]);
});

test("a stage that greets still does its work", async () => {
  const greeting = member("build", { onEnter: (ctx) => ctx.say("Building.") });
  const result = await converse({
    ...chain([plan, greeting]),
    caller: ["Go"],
    model: { plan: ["Planned."], build: ["Built."] },
  });
  expect(dialogue(result).slice(2)).toEqual(["build: Building.", "build: Built."]);
});

test.each([false, true])("input waits for the chain, and starts no second run (voice: %s)", async (voice) => {
  const result = await converse({
    ...chain(),
    voice,
    caller: ["Go", { say: "And the docs", on: { transition: "handoff" }, afterMs: 50 }],
    model: { plan: ["Planned."], build: ["Built."], review: ["Good.", "The docs too."] },
  });
  expect(result.reason).toBeNull();
  expect(moves(result)).toEqual(["start plan", "handoff build", "handoff review", "end"]);
  const requests = modelCallsOf(result.events).map(({ agent, thread }) => `${agent} after ${thread.last.text}`);
  expect(requests).toEqual([
    "plan after Go",
    "build after Planned.",
    "review after Built.",
    "review after And the docs",
  ]);
});

test("one Stop cancels the chain and all its children", async () => {
  const ask = call("task", { agent: "scout", brief: "Look" });
  const result = await converse({
    ...chain(),
    agents: [scout],
    caller: ["Go", { stop: true, atMs: 1000 }],
    model: { plan: ["Planned."], build: [[ask, ask]], scout: [call("read"), call("read")] },
  });
  expect(result.reason).toBeNull();
  expect(result.toolCalls.slice(0, 2).map(({ error }) => error)).toEqual(["Cancelled: stop.", "Cancelled: stop."]);
  expect(result.state).toEqual(["plan exits", "scout exits", "scout exits", "build exits"]);
  expect(result.transitions.at(-1)).toMatchObject({ kind: "end", from: "build", cause: "stop", atMs: 1000 });
});

test("a chain that never stops sending work back is ended, and its cycle named", async () => {
  const result = await converse({
    ...chain([plan, build, { agent: review, next: () => build }]),
    caller: ["Go"],
    model: () => "Done.",
  });
  expect(result.reason).toBe("build: Control moved 100 times with no word from the caller: build > review > build.");
});

test.each([[[]], [[plan, undefined]], [[scout]]])("stages that could never run are refused (%#)", (stages) => {
  expect(() => harness({ name: "chain", stages })).toThrow("The harness chain needs stages");
});
