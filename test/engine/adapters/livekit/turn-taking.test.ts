import { ReadableStream } from "node:stream/web";
import { inference, stt, voice } from "@livekit/agents";
import { AudioFrame } from "@livekit/rtc-node";
import { call, faultyModel, run, script, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { LONG_REPLY, setupOf, TIMED_CALLS, timelineOf } from "../../../bench/livekit/timed-calls.mjs";
import { dialogue, sleep } from "../../../support/conversation.ts";
import { agentOf, does, talkTo, taskOf } from "./agents.ts";

test.each(Object.entries(TIMED_CALLS))("%s", async (name, timed) => {
  const { reason, events, turns } = await run({ name, ...setupOf(timed), caller: script(timed.steps) });
  expect([reason, ...timelineOf(events)]).toEqual([null, ...timed.timeline]);
  for (const { parts, waitedMs } of turns) expect(Object.values(parts).reduce((a, b) => a + b)).toBe(waitedMs);
});

const echo = ({ messages }) => `Heard ${messages.at(-1).text}`;
const interruption = (interruption) => ({ turnHandling: { interruption } });
const notice = (options) => ({ onEnter: ({ session }) => void session.say(LONG_REPLY, options) });
const slowExit = { onExit: () => sleep(5000) };
const dropsOf = ({ events }) => events.flatMap(({ type, reason }) => (type === "words_dropped" ? reason : []));

async function* map(items, change) {
  for await (const item of items) yield* change(item);
}

test.each([
  [
    "an uninterruptible speech that keeps the audio",
    notice({ allowInterruptions: false }),
    interruption({ discardAudioIfUninterruptible: false }),
    "the speech allows no interruption",
  ],
  ["interruptions being off", notice(), interruption({ enabled: false }), "the speech allows no interruption"],
  ["the echo warm-up", notice(), { aecWarmupDuration: 3000 }, "aecWarmupDuration had not passed"],
  [
    "clearUserTurn",
    { onEnter: ({ session }) => void sleep(4000).then(() => session.clearUserTurn()) },
    { turnHandling: { turnDetection: "manual" }, onStart: (session) => session.say(LONG_REPLY) },
    "the app called clearUserTurn()",
  ],
])("words lost to %s are recorded, and pass", async (_, options, session, why) => {
  const result = await talkTo(options, { session, caller: [{ say: "Hello", atMs: 1500 }], model: echo, voice: true });
  expect([result.reason, ...dropsOf(result)]).toEqual([null, why]);
});

const handsOff = ({ session }) => void sleep(1000).then(() => session.updateAgent(agentOf("b")));

test.each([
  ["a slow handoff", { ...slowExit, onEnter: handsOff }, {}],
  [
    "a slow handoff, though they are fewer than minWords",
    { ...slowExit, onEnter: (ctx) => void [notice().onEnter(ctx), handsOff(ctx)] },
    interruption({ minWords: 3 }),
  ],
  [
    "a slow handoff after an uninterruptible speech",
    { ...slowExit, onEnter: (ctx) => void [ctx.session.say("Hi", { allowInterruptions: false }), handsOff(ctx)] },
    {},
  ],
  [
    "the start of a task, for which LiveKit itself holds interruptions",
    {
      tools: { ask: does(() => taskOf("t", { onEnter() {} }).run()) },
      onEnter: ({ session }) => void session.generateReply(),
    },
    {},
  ],
  ["an input that is never turned on again", { onEnter: ({ session }) => session.input.setAudioEnabled(false) }, {}],
  ["a manual turn that is never committed", notice(), { turnHandling: { turnDetection: "manual" } }],
  ["an sttNode that passes nothing on", { sttNode: (_, audio) => map(audio, () => []) }, interruption({ minWords: 3 })],
])("words lost to %s fail the run", async (_, options, session) => {
  const model = () => [LONG_REPLY, call("ask")];
  const result = await talkTo(options, { session, caller: [{ say: "Hello", atMs: 1500 }], model, voice: true });
  expect([result.reason, ...dropsOf(result)]).toEqual(["Caller turn 1 never reached an agent."]);
});

test("a turn that an sttNode swallows is not delivered with the next", async () => {
  const sttNode = async function* ({ agent }, audio, settings) {
    const events = await voice.Agent.default.sttNode(agent, audio, settings);
    yield* map(events, (event) => (event.alternatives?.[0].text === "First" ? [] : [event]));
  };
  const result = await talkTo({ sttNode }, { caller: ["First", "Second"], model: echo, voice: true });
  expect(result.reason).toBe("Caller turn 1 never reached an agent.");
  expect(dialogue(result).at(-1)).toBe("a: Heard Second");
});

test("without a voice, endpointing takes no time, and words over an uninterruptible reply are recorded", async () => {
  const onEnter = ({ session }) => void session.generateReply({ allowInterruptions: false });
  const turnHandling = { turnDetection: "manual", endpointing: { minDelay: 900 } };
  const caller = [{ say: "Early", atMs: 50 }, "Hello"];
  const result = await talkTo({ onEnter, turnHandling }, { caller, model: { a: ["Welcome.", "Hi."] } });
  expect([result.reason, ...dropsOf(result)]).toEqual([null, "the speech allows no interruption"]);
  expect(result.turns[1].latencyMs).toBe(100);
});

test("an app's own nodes run: the caller hears what was synthesised, and history keeps the transcript", async () => {
  const replaceIn = (from, to) => (text) => [text.replace(from, to)];
  const options = {
    async *sttNode({ agent }, audio, settings) {
      const copy = ({ data, sampleRate }) => [new AudioFrame(data.slice(), sampleRate, 1, data.length)];
      for await (const event of await voice.Agent.default.sttNode(agent, map(audio, copy), settings)) {
        if (event.type === stt.SpeechEventType.FINAL_TRANSCRIPT) event.alternatives[0].text += "!";
        yield event;
      }
    },
    async *ttsNode({ agent }, text, settings) {
      yield* await voice.Agent.default.ttsNode(agent, map(text, replaceIn("Heard", "Spoken")), settings);
    },
    transcriptionNode: (_, text) => map(text, replaceIn("Heard", "Written")),
  };
  const model = ({ messages }) => `Heard ${messages[messages.length === 1 ? 0 : 1].text}`;
  const result = await talkTo(options, { caller: ["one", "two"], model, voice: true });
  expect([result.reason, ...dialogue(result)]).toEqual([
    null,
    "caller: one",
    "a: Spoken one!",
    "caller: two",
    "a: Spoken Written one!",
  ]);
});

test("recorded audio is heard as its transcript", async () => {
  const audio = () => ReadableStream.from([new AudioFrame(new Int16Array(160), 16_000, 1, 160)]);
  const onEnter = ({ session }) => void session.say("Please hold.", { audio: audio() });
  expect(dialogue(await talkTo({ onEnter }, { caller: [], model: {}, voice: true }))).toEqual(["a: Please hold."]);
});

test.each([
  ["the app's VAD", { vad: new inference.VAD({ minSilenceDuration: 700 }) }, true, 700],
  [
    "detectionMs, which replaces that",
    { vad: new inference.VAD({ minSilenceDuration: 700 }) },
    { detectionMs: 400 },
    400,
  ],
  ["a slow recogniser", {}, { recognitionMs: 800 }, 800],
  ["a late recognition", {}, { faults: [{ service: "recognition", delayMs: 1000 }] }, 1150],
  ["a detector that reads text", { turnDetection: { predictEndOfTurn: expect.unreachable } }, true, 3000],
  [
    "the recogniser, which is quicker than the VAD",
    {
      turnHandling: {
        turnDetection: "stt",
        endpointing: { minDelay: 0 },
        interruption: { resumeFalseInterruption: false },
      },
    },
    true,
    150,
  ],
  ["the recogniser, with no VAD", { vad: null, turnHandling: { turnDetection: "stt" } }, true, 500],
])("a turn's end waits for %s", async (name, session, voice, detectionMs) => {
  const caller = [name.includes("text") ? "Well, um" : "Hello"];
  const { reason, turns } = await talkTo({}, { session, caller, model: echo, voice });
  expect([reason, turns[0].parts.detectionMs]).toEqual([null, detectionMs]);
});

test.each([
  ["adaptive", [`a: ${LONG_REPLY}`], ["adaptive interruption took it for a backchannel"]],
  ["vad", ["a: We open at nine on", "a: Heard mm-hm"], []],
])("a backchannel under %s interruption", async (mode, speeches, drops) => {
  const caller = [{ backchannel: "mm-hm", atMs: 2000 }];
  const result = await talkTo(notice(), { session: interruption({ mode }), caller, model: echo, voice: true });
  expect(dialogue(result).filter((line) => line.startsWith("a:"))).toEqual(speeches);
  expect(dropsOf(result)).toEqual(drops);
});

test.each([
  [{ service: "synthesis", on: 1 }, null, ["a: Heard One", "a: Heard Two"]],
  [{ service: "synthesis" }, expect.stringContaining("Caller turn 1 was never answered"), []],
  [{ service: "recognition", on: 1 }, expect.stringContaining("Caller turn 1 was never answered"), ["a: Heard Two"]],
  [{ service: "recognition" }, "a: LiveKit closed the session: down", []],
])("LiveKit retries a speech service as its options say: %o", async (fault, reason, speeches) => {
  const session = { connOptions: { sttConnOptions: { maxRetry: 1 } } };
  const voice = { faults: [{ ...fault, error: "down" }] };
  const result = await talkTo({}, { session, caller: ["One", "Two"], model: echo, voice });
  expect(result.reason).toEqual(reason);
  expect(dialogue(result).filter((line) => line.startsWith("a:"))).toEqual(speeches);
});

test.each(["sttNode", "ttsNode"])("an error in the stream of an %s fails the run", async (node) => {
  async function* failing({ agent }, input, settings) {
    for await (const item of await voice.Agent.default[node](agent, input, settings)) {
      yield item;
      throw new Error("broken");
    }
  }
  const { reason } = await talkTo({ [node]: failing }, { caller: ["Hello"], model: () => LONG_REPLY, voice: true });
  expect(reason).toBe(`a: ${node} threw: broken`);
});

test.each([false, true])(
  "an empty turn needs no answer, and an agent's null models are replaced (voice: %s)",
  async (voice) => {
    const result = await talkTo({ stt: null, tts: null }, { caller: ["", "Hello"], model: echo, voice });
    expect([result.reason, ...dropsOf(result), dialogue(result).at(-1)]).toEqual([
      null,
      "it has no words",
      "a: Heard Hello",
    ]);
  },
);

test("the recogniser ends a turn that a noise follows", async () => {
  const caller = [
    { say: "Hello", atMs: 100 },
    { noiseMs: 700, atMs: 200 },
  ];
  const result = await talkTo({}, { session: { turnDetection: "stt" }, caller, model: echo, voice: true });
  expect([result.reason, dialogue(result).at(-1)]).toEqual([null, "a: Heard Hello"]);
});

test("words are excused when an uninterruptible speech begins while the turn detector waits", async () => {
  const onEnter = ({ session }) => void sleep(2000).then(() => session.say(LONG_REPLY, { allowInterruptions: false }));
  const result = await talkTo({ onEnter }, { caller: [{ say: "Well, um", atMs: 100 }], model: echo, voice: true });
  expect([result.reason, ...dropsOf(result)]).toEqual([null, "the speech allows no interruption"]);
});

test("words under minWords that LiveKit puts before the next turn are recorded as delivered late", async () => {
  const caller = [{ say: "No", atMs: 1500 }, "ok"];
  const result = await talkTo(notice(), { session: interruption({ minWords: 3 }), caller, model: echo, voice: true });
  expect([result.reason, dialogue(result).at(-1)]).toEqual([null, "a: Heard No ok"]);
  expect(result.events.filter(({ type }) => type === "late_delivery")).toMatchObject([{ turn: 1, text: "No" }]);
});

test("a turn whose end is dropped still needs an answer to its start", async () => {
  const caller = [{ say: ["Cancel my order", { pauseMs: 900 }, "please"] }];
  const session = interruption({ enabled: false });
  const result = await talkTo({}, { session, caller, model: () => "", latencyMs: 4000, voice: true });
  expect(dropsOf(result)).toEqual(["the speech allows no interruption"]);
  expect(result.reason).toContain("Caller turn 1 was never answered");
});

test("a fault on a preemptive call that is thrown away is missed, and keeps the script in step", async () => {
  const caller = [{ say: ["My number is", { pauseMs: 900 }, "five"] }, "Thanks"];
  const model = faultyModel(scriptedModel({ a: ["One.", "Two."] }, { latencyMs: 1000 }), { on: 1, cut: true });
  const result = await talkTo({}, { caller, model: {}, models: { a: model }, voice: true });
  expect(result.failures.map(({ code }) => code)).toEqual(["script.fault-missed"]);
  expect(dialogue(result).filter((line) => line.startsWith("a:"))).toEqual(["a: One.", "a: Two."]);
});

test("words that only a discarded request had are not `shown`, and do break `neverShown`", async () => {
  const onUserTurnCompleted = (_, __, message) => void message.content.splice(0, 1, "Redacted");
  const rest = { caller: ["Secret"], model: echo, voice: true, expect: { shown: "Secret", neverShown: "Secret" } };
  const { failures } = await talkTo({ onUserTurnCompleted }, rest);
  expect(failures.map(({ code }) => code).sort()).toEqual(["expectation.neverShown", "expectation.shown"]);
});
