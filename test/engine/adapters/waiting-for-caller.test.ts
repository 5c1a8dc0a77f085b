import { llm, voice } from "@livekit/agents";
import { agent, call } from "offbook";
import { livekit } from "offbook/livekit";
import { expect, test } from "vitest";
import { converse, dialogue, does, sleep } from "../../support/conversation.ts";

const forever = () => new Promise(() => {});
const nextWords = (session) =>
  new Promise((resolve) => session.once("user_input_transcribed", ({ transcript }) => resolve(transcript)));
const withTimeout = (words) => Promise.race([words, sleep(5000, "timed out")]);

async function polledWords(ctx) {
  const { length } = ctx.history;
  while (ctx.history.length === length) await sleep(100);
  return ctx.history.at(-1).text;
}

const builtIn = (keys) => agent({ name: "a", instructions: "", ...keys });
const onLivekit = (create) =>
  livekit((session) => voice.Agent.create({ id: "a", instructions: "", ...create(session) }));
const pinTool = (execute) => ({ tools: { pin: llm.tool({ description: "", execute }) } });
const keep = (state) => (words) => Object.assign(state, { words }).words;

const pinModel = ({ messages }) => (messages.at(-1).text === "Hi" ? call("pin") : "Thanks.");
const ask = (first, caller = ["Hi", { press: "12" }], rest = {}) =>
  converse({ agent: first, caller, model: pinModel, ...rest });

test.for([
  [
    "built-in tool that polls history",
    builtIn({ tools: { pin: does((ctx) => withTimeout(polledWords(ctx)).then(keep(ctx.state))) } }),
  ],
  [
    "LiveKit tool that listens, with a timeout",
    onLivekit((s) => pinTool(() => withTimeout(nextWords(s)).then(keep(s.userData)))),
  ],
  [
    "LiveKit tool that awaits a listener from elsewhere",
    onLivekit((session) => {
      let hear;
      session.on("user_input_transcribed", ({ transcript }) => hear?.(transcript));
      return pinTool(() => new Promise((resolve) => (hear = resolve)).then(keep(session.userData)));
    }),
  ],
])("the caller speaks to a %s", async ([, first]) => {
  for (const voice of [false, true]) {
    const result = await ask(first, undefined, { voice });
    expect([result.reason, result.state.words]).toEqual([null, "[keypad: 12]"]);
  }
});

test.for([
  ["built-in", builtIn({ onEnter: (ctx) => polledWords(ctx).then(keep(ctx.state)) })],
  ["LiveKit", onLivekit((s) => ({ onEnter: () => withTimeout(nextWords(s)).then(keep(s.userData)) }))],
])("the caller speaks to a %s onEnter that awaits its words", async ([, first]) => {
  const result = await ask(first, ["Sam"]);
  expect([result.reason, result.state.words]).toEqual([null, "Sam"]);
});

test("a LiveKit onEnter that lasts for the whole call holds up neither the caller's lines nor its hang-up", async () => {
  const result = await ask(
    onLivekit((session) => ({ onEnter: () => sleep(600_000).then(() => session.shutdown()) })),
    ["One", "Two"],
  );
  expect(dialogue(result)).toEqual(["caller: One", "a: Thanks.", "caller: Two", "a: Thanks."]);
  expect([result.reason, result.transitions.at(-1).cause]).toEqual([null, "hang-up"]);
});

const TOOLS = [
  ["built-in", (work) => builtIn({ tools: { pin: does(work) } })],
  ["LiveKit", (work) => onLivekit(() => pinTool(work))],
];

test.for(TOOLS)("the caller waits for a %s tool that is only slow", async ([, withTool]) => {
  const result = await ask(
    withTool(() => sleep(600_000, "ok")),
    ["Hi", "Bye"],
  );
  expect(dialogue(result)).toEqual(["caller: Hi", "a: Thanks.", "caller: Bye", "a: Thanks."]);
});

test.for(TOOLS)("a %s tool that hangs is stuck, whatever the caller does next", async ([, withTool]) => {
  const untilAborted = (...args) =>
    new Promise((resolve) => args[1]?.abortSignal.addEventListener("abort", () => resolve("gave up")));
  for (const [work, next] of [
    [forever, "Hello?"],
    [forever, { hangUp: true }],
    [untilAborted, "Hello?"],
  ]) {
    const { failures } = await ask(withTool(work), ["Hi", next]);
    expect(failures).toMatchObject([{ code: "stuck.promise", message: expect.stringContaining("its tool pin") }]);
  }
});
