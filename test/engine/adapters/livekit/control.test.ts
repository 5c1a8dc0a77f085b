import { llm } from "@livekit/agents";
import { call, run, scenario } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import booking from "../../../../scenarios/examples/livekit/booking.scenario.ts";
import { Support } from "../../../bench/livekit/agents.mjs";
import supportCall from "../../../bench/support-call.scenario.ts";
import { dialogue, moves, sleep } from "../../../support/conversation.ts";
import { agentOf, does, greets, talkTo, taskOf } from "./agents.ts";

const handsOff = (id) => does(async () => llm.handoff({ agent: agentOf(id, { onEnter: greets }) }));

test.each([false, true])("support-call goes as on the built-in agents (voice: %s)", async (voice) => {
  const builtIn = await run(scenario({ ...supportCall, voice }));
  const adapted = await run(scenario({ ...supportCall, voice, agent: livekit(() => new Support()) }));
  const told = ({ transitions }) => transitions.map(({ atMs: _, ...transition }) => transition);
  expect([builtIn.reason, adapted.reason]).toEqual([null, null]);
  expect(told(adapted)).toEqual(told(builtIn));
  expect(dialogue(adapted)).toEqual(dialogue(builtIn));
});

test("a TaskGroup with a step back shows each transition and typed result", async () => {
  const result = await run(booking);
  const returns = result.transitions.filter(({ kind }) => kind === "return");
  expect(result.reason).toBeNull();
  expect(returns.map(({ from, result, error }) => [from, result ?? error])).toEqual([
    ["name", "Sam"],
    ["guests", 4],
    ["time", "out_of_scope"],
    ["guests", 5],
    ["time", "19:30"],
    ["task_group", { taskResults: { guests: 5, time: "19:30" } }],
  ]);
  expect(result.turns.map(({ latencyMs }) => latencyMs)).toEqual([801, 800, 800, 800, 800, 1201, 801]);
});

test("a task awaited in onEnter leads until it completes", async () => {
  const onEnter = async ({ session }) => void session.say(`You said ${await taskOf("t").run()}.`);
  const result = await talkTo({ onEnter }, { caller: ["Yes"], model: { t: ["May we record?", call("finish")] } });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["t: May we record?", "caller: Yes", "a: You said yes."]);
});

test("a task may complete with what JSON cannot carry", async () => {
  const loop = {};
  loop.self = loop;
  const onEnter = async ({ session }) => {
    const result = await taskOf("t", { onEnter: (task) => task.complete(loop) }).run();
    session.say(`${result === loop}`);
  };
  const result = await talkTo({ onEnter }, { caller: [], model: {} });
  expect([result.reason, ...dialogue(result)]).toEqual([null, "a: true"]);
});

test("a task that hands off abandons those who wait for it", async () => {
  const tools = { ask: does(() => taskOf("t", { tools: { leave: handsOff("b") } }).run()) };
  const model = { a: [call("ask")], t: ["Well?", call("leave")], b: ["b here"] };
  const result = await talkTo({ tools }, { caller: ["go", "someone else"], model });
  expect(result.reason).toBeNull();
  expect(moves(result)).toEqual(["start a", "delegate a > t", "return a", "handoff b", "end"]);
  expect(result.transitions[2].error).toBe("Abandoned for b.");
});

test("LiveKit drops a handoff that a slower tool outlasts, and the trace shows that", async () => {
  const tools = { leave: handsOff("b"), slow: does(() => sleep(500, "ok")) };
  const result = await talkTo(
    { tools },
    { caller: ["go"], model: { a: [[call("leave"), call("slow")], "Still me."] } },
  );
  expect(result.reason).toBeNull();
  expect(result.toolCalls.map(({ name, durationMs }) => [name, durationMs])).toEqual([
    ["leave", 0],
    ["slow", 500],
  ]);
  expect(moves(result)).toEqual(["start a", "end"]);
});

test("LiveKit drops a turn that comes during a handoff, and the run fails for it", async () => {
  const result = await talkTo(
    { tools: { leave: handsOff("b") }, onExit: () => sleep(1000) },
    { caller: ["go", { say: "wait", atMs: 500 }], model: { a: [call("leave")], b: ["b here"] } },
  );
  expect(result.failures.map(({ message }) => message)).toEqual(["Caller turn 2 never reached an agent."]);
});

test("an agent that shuts the session down ends the conversation", async () => {
  const tools = { bye: does(async (_, { ctx }) => ctx.session.shutdown()) };
  const result = await talkTo(
    { tools },
    {
      expect: { failures: "script.lines-unsaid" },
      caller: ["go", "hello?"],
      model: { a: [["Goodbye.", call("bye")]] },
    },
  );
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: go", "a: Goodbye."]);
  expect(result.transitions.at(-1).cause).toBe("agent ended the conversation");
});

test.each([
  [{ hangUp: true }, "hang-up"],
  [{ stop: true }, "stop"],
])("%o in a task unwinds it, with each onExit once", async (step, cause) => {
  const log = [];
  const onExit = ({ id }) => void log.push(`exit ${id}`);
  const ask = does(() =>
    taskOf("t", { onExit })
      .run()
      .catch((error) => void log.push(error.message)),
  );
  const result = await talkTo(
    { tools: { ask }, onExit },
    { caller: ["go", step], model: { a: [call("ask")], t: ["Well?"] } },
  );
  expect(result.reason).toBeNull();
  expect(log.toSorted()).toEqual(["AgentTask t is cancelled", "exit a", "exit t"]);
  expect(result.transitions.slice(2)).toMatchObject([
    { kind: "return", cause },
    { kind: "end", cause },
  ]);
});

test("a tool that never finishes is cancelled after a hang-up", async () => {
  const result = await talkTo(
    { tools: { hang: does(() => new Promise(() => {})) } },
    { caller: ["go", { hangUp: true, atMs: 1000 }], model: { a: [call("hang")] } },
  );
  expect(result.reason).toBeNull();
  expect(result.toolCalls[0].error).toBe("cancelled");
});

test("without a hang-up, it is named in the diagnosis", async () => {
  const tools = { hang: does(() => new Promise(() => {})) };
  const result = await talkTo({ tools }, { caller: ["go"], model: { a: [call("hang")] } });
  expect(result.reason).toContain("a waits for its tool hang");
});

test.each(["onEnter", "onExit", "onUserTurnCompleted"])(
  "an error in %s, which LiveKit swallows, fails the run",
  async (hook) => {
    const broken = () => Promise.reject(new Error("boom"));
    const result = await talkTo({ [hook]: broken }, { caller: ["go"], model: { a: ["ok"] } });
    // In LiveKit 1.8 an error in onExit is also a rejection that nothing handles.
    expect(result.failures.map(({ message }) => message)).toContain(`a: ${hook} threw: boom`);
  },
);
