import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { llm, voice, workflows } from "@livekit/agents";
import { call, modelCallsOf } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { converse, dialogue, sleep } from "../../../support/conversation.ts";
import { agentOf, does, talkTo, taskOf } from "./agents.ts";

const hello = { caller: ["hello"], model: { a: ["hi"] } };
const requests = (result) => modelCallsOf(result.events);

test("the scenario's model serves an agent that names its own, even later, and no socket opens", async () => {
  const opened = vi.fn();
  subscribe("net.client.socket", opened);
  onTestFinished(() => unsubscribe("net.client.socket", opened));
  const own = { llm: "openai/gpt-4.1", stt: "deepgram/nova-3", tts: "cartesia/sonic-2" };
  const onEnter = ({ agent }) => agent.updateOptions({ llm: "openai/gpt-4.1-mini" });
  const result = await talkTo({ ...own, onEnter }, { ...hello, voice: true, session: own });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: hello", "a: hi"]);
  expect(opened).not.toHaveBeenCalled();
});

test("a variant's instructions replace the agent's, and keep those of one reply", async () => {
  const shown = [];
  const model = ({ instructions }) => shown.push(instructions) && "hi";
  const onEnter = ({ session }) => void session.generateReply({ instructions: "Greet." });
  await talkTo({ onEnter }, { caller: ["hello"], model, variants: { terse: { instructions: { a: "Be terse." } } } });
  expect(shown).toEqual(["Be terse.\n\nGreet.", "Be terse."]);
});

test("a variant leaves the prompt of a call that a tool makes by itself", async () => {
  const classify = does(async (_, { ctx }) => {
    const chatCtx = llm.ChatContext.empty();
    chatCtx.addMessage({ role: "system", content: "Classify." });
    return (await ctx.session.llm.chat({ chatCtx }).collect()).text;
  });
  const model = { a: [call("classify"), "spam", "Goodbye."] };
  const result = await talkTo({ tools: { classify } }, { caller: ["go"], model, instructions: { a: "Be terse." } });
  const prompts = result.events.filter(({ type }) => type === "model_request").map(({ instructions }) => instructions);
  expect(prompts).toEqual(["Be terse.", "Classify.", "Be terse."]);
  expect(result.toolCalls[0].output).toBe("spam");
});

test("the model gets the tools' schemas, and none past the session's maxToolSteps", async () => {
  const schemas = [];
  const model = ({ toolSpecs }) => {
    schemas.push(toolSpecs[0]?.parameters().properties);
    return toolSpecs.length > 0 ? call("again", { id: "A" }) : "Enough.";
  };
  const tools = { again: does(async () => "more", { parameters: z.object({ id: z.string() }) }) };
  await talkTo({ tools }, { caller: ["go"], model, session: { maxToolSteps: 1 } });
  expect(schemas).toEqual([{ id: { type: "string" } }, { id: { type: "string" } }, undefined]);
});

test("a model's error is retried by LiveKit", async () => {
  const result = await talkTo({}, { caller: ["hello"], model: { a: [{ error: "overloaded" }, "hi"] } });
  expect(result.reason).toBeNull();
  expect(requests(result)).toHaveLength(2);
});

test("a model that keeps failing closes the session, and fails the run", async () => {
  const session = { connOptions: { maxUnrecoverableErrors: 0 } };
  const result = await talkTo({}, { caller: ["hello"], model: () => ({ error: "overloaded" }), session });
  expect(result.reason).toMatch(/^a: LiveKit closed the session: .*overloaded/);
});

test("unknown tools, bad arguments and errors each have a result", async () => {
  const tools = {
    strict: does(async () => "ok", { parameters: z.object({ id: z.string() }) }),
    broken: does(() => Promise.reject(new Error("secret"))),
  };
  let shown;
  const model = ({ messages }) => {
    shown = messages.filter(({ role }) => role === "tool");
    return shown.length > 0 ? "Sorry." : [call("missing"), call("strict"), call("broken")];
  };
  const result = await talkTo({ tools }, { caller: ["go"], model });
  expect(result.toolCalls.map(({ errorKind }) => errorKind)).toEqual(["unknown-tool", "invalid-input", undefined]);
  expect(result.toolCalls.map(({ error }) => error.slice(0, 16))).toEqual([
    "Unknown function",
    "Invalid argument",
    "secret",
  ]);
  expect(shown.at(-1)).toMatchObject({ text: "An internal error occurred", failed: true });
});

test("a stand-in takes the place of a tool, also in a toolset of the session's", async () => {
  const tool = llm.tool({ name: "price", description: "A price.", execute: async () => 10 });
  const result = await talkTo(
    {},
    {
      session: { tools: [llm.Toolset.create({ id: "shop", tools: [tool] })] },
      tools: { price: async (_, { proceed }) => 2 * (await proceed()) },
      caller: ["go"],
      model: ({ messages }) => (messages.at(-1).role === "tool" ? `It is ${messages.at(-1).text}.` : call("price")),
    },
  );
  expect(dialogue(result).at(-1)).toBe("a: It is 20.");
});

test("a tool that reports progress goes on behind the talk", async () => {
  const work = does(async (_, { ctx }) => {
    await ctx.update("started");
    return sleep(5000, "finished");
  });
  const model = { a: [call("work"), "Begun.", "Not yet.", "Done."] };
  const result = await talkTo({ tools: { work } }, { caller: ["go", "ready?", { silenceMs: 6000 }], model });
  expect(result.reason).toBeNull();
  expect(result.toolCalls).toMatchObject([{ output: "finished", durationMs: 5000 }]);
});

test("a quick tool's call stays before the reply to it when histories merge", async () => {
  const step = () => {
    const task = taskOf("t", {
      tools: { look: does(async () => "found"), finish: does(async () => task.complete(1)) },
    });
    return task;
  };
  const group = () => new workflows.TaskGroup().add(step, { id: "t", description: "A step." });
  const model = { a: [call("ask"), "Bye."], t: [call("look"), "Found it.", call("finish")], task_group: ["Summary."] };
  const result = await talkTo({ tools: { ask: does(() => group().run()) } }, { caller: ["go", "ok"], model });
  const summarised = result.events.find(({ type, agent }) => type === "model_request" && agent === "task_group");
  expect(summarised.add[0].text).toMatch(/name="look".*Found it\..*ok.*name="finish"/s);
});

test("the state is the userData, and each run has its own", async () => {
  const add = does(async (_, { ctx }) => ctx.userData.items.push(ctx.userData.who));
  const session = { userData: { items: [], who: "nobody" } };
  const setup = { session, state: () => ({ who: "me" }), caller: ["go"], model: { a: [call("add"), "ok"] } };
  for (const _ of [1, 2]) expect((await talkTo({ tools: { add } }, setup)).state).toEqual({ items: ["me"], who: "me" });
});

test("an entrypoint's listeners and greeting work, and silence reaches them", async () => {
  const create = (session) => {
    session.on("user_state_changed", ({ newState }) => newState === "away" && session.say("Are you there?"));
    return agentOf("a");
  };
  const agent = livekit(create, { userAwayTimeout: 5, onStart: (session) => session.generateReply() });
  const result = await converse({ agent, caller: [{ silenceMs: 6000 }], model: { a: ["Hello."] } });
  expect(result.messages.map(({ text, atMs }) => [text, atMs])).toEqual([
    ["Hello.", 100],
    ["Are you there?", 5100],
  ]);
});

test("onUserTurnCompleted may reword a turn or ignore it", async () => {
  const onUserTurnCompleted = (_ctx, _history, message) => {
    if (message.textContent === "um") throw new voice.StopResponse();
    message.content = [message.textContent.toUpperCase()];
  };
  const model = ({ messages }) => messages.map(({ text }) => text).join();
  const result = await talkTo({ onUserTurnCompleted }, { caller: ["um", "hello"], model });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: um", "caller: hello", "a: HELLO"]);
});

test("an agent that runs would share is refused", async () => {
  const shared = agentOf("a");
  const setup = { ...hello, agent: livekit(() => shared) };
  expect((await converse(setup)).verdict).toBe("pass");
  expect(await converse(setup)).toMatchObject({ verdict: "error", reason: expect.stringContaining("make a new one") });
  expect(() => livekit(shared)).toThrow("livekit(() => new MyAgent())");
});
