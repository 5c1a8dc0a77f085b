import { call, run, scenario, script, scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";
import { describe, expect, test } from "vitest";
import { Reception } from "../../../../scenarios/examples/livekit/agents.ts";
import { dialogue, sleep } from "../../../support/conversation.ts";
import { talkTo } from "./agents.ts";

const COUNT = "one two three four five six seven eight nine ten";

test.each([false, true])("speeches queued at one instant play in order (voice: %s)", async (voice) => {
  const words = COUNT.split(" ");
  const onEnter = ({ session }) => void words.map((word) => session.say(word));
  const result = await talkTo({ onEnter }, { caller: [], model: {}, voice });
  expect(result.messages.map(({ text }) => text)).toEqual(words);
});

test("with a voice, a turn's latency has its parts", async () => {
  const result = await talkTo({}, { caller: ["hello"], model: { a: [COUNT] }, voice: true, latencyMs: 400 });
  // The model is asked preemptively, once the words are recognised after 150 ms.
  expect(result.turns[0].parts).toEqual({ detectionMs: 300, modelMs: 250, toolMs: 0, synthesisMs: 200, otherMs: 0 });
  expect(result.events.find(({ type }) => type === "speech").durationMs).toBe(4000);
});

test("an interruption cuts speech after LiveKit's minDuration, and history keeps what was heard", async () => {
  const model = ({ messages }) => (messages.length === 1 ? COUNT : `I had said: ${messages[1].text}`);
  const caller = ["count", { say: "that will do", on: { speaks: true }, afterMs: 800 }];
  const result = await talkTo({}, { caller, model, voice: true });
  expect(result.reason).toBeNull();
  expect(dialogue(result).slice(1)).toEqual([
    "caller: that will do",
    "a: one two three",
    "a: I had said: one two three",
  ]);
});

test("speech that allows no interruption plays on, and LiveKit drops the words over it", async () => {
  const onEnter = ({ session }) => void session.say(COUNT, { allowInterruptions: false });
  const result = await talkTo({ onEnter }, { caller: [{ say: "stop that", atMs: 1000 }], model: {}, voice: true });
  expect(dialogue(result)).toContain(`a: ${COUNT}`);
  expect(result.reason).toBeNull();
});

test("nothing crosses the line while the agent has its audio off", async () => {
  const onEnter = async ({ session }) => {
    const switchAudio = (on) => [session.input, session.output].map((side) => side.setAudioEnabled(on));
    switchAudio(false);
    await session.say("unheard");
    await sleep(3000);
    switchAudio(true);
    session.say("back again");
  };
  const result = await talkTo({ onEnter }, { caller: [{ say: "hello", atMs: 1000 }], model: {}, voice: true });
  expect(dialogue(result)).toEqual(["caller: hello", "a: back again"]);
  expect(result.reason).toBeNull();
});

test("an onExit that speaks finishes unheard when the caller hangs up in mid-sentence", async () => {
  const onExit = async ({ session }) => {
    await session.say("Goodbye.");
    session.userData.saved = true;
  };
  const result = await talkTo({ onExit }, { caller: [COUNT, { hangUp: true, atMs: 1000 }], model: {}, voice: true });
  expect(result).toMatchObject({ reason: null, messages: [], state: { saved: true } });
});

test("a turn that comes while the model thinks cancels its request", async () => {
  const model = ({ messages }) => messages.map(({ text }) => text).join(" ");
  const result = await talkTo({}, { caller: ["first", { say: "second", atMs: 50 }], model });
  expect(result.reason).toBeNull();
  expect(dialogue(result)).toEqual(["caller: first", "caller: second", "a: first second"]);
});

describe.each([false, true])("at any moment (voice: %s)", (voice) => {
  const STEPS = {
    "A table": call("book_table"),
    Sam: call("save_name", { name: "Sam" }),
    Four: call("save_guests", { guests: 4 }),
    Seven: call("save_time", { time: "19:00" }),
    "Any nuts?": call("ask_kitchen"),
  };
  const respond = ({ messages, tools, instructions }) => {
    const step = STEPS[messages.at(-1)?.text];
    return tools.includes(step?.call) && !instructions.includes("Ask") ? ["One moment.", step] : "Yes, go on.";
  };
  const model = scriptedModel(respond, { latencyMs: 400 });
  let history;
  const agent = livekit((session) => {
    history = session.history;
    return new Reception();
  });
  const runWith = (...steps) =>
    run(
      scenario({
        name: "booking",
        agent,
        state: () => ({ bookings: [] }),
        model,
        voice,
        caller: script([...Object.keys(STEPS), ...steps]),
      }),
    );
  const moments = async () => {
    const { events, transitions } = await runWith();
    expect(transitions.at(-2).stack).toBe("kitchen");
    return new Set(events.flatMap(({ atMs }) => (voice ? [atMs] : [atMs, atMs + 1])));
  };

  test.each([{ hangUp: true }, { stop: true }])("%o ends the run cleanly", async (step) => {
    for (const atMs of await moments()) expect([atMs, (await runWith({ ...step, atMs })).reason]).toEqual([atMs, null]);
  });

  test("the run fails exactly when LiveKit's history lacks words of the caller's, and no loss is excused", async () => {
    const outcomes = new Set();
    for (const atMs of await moments()) {
      const { failures, events } = await runWith({ say: "Wait", atMs });
      const kept = history.items.flatMap((item) => (item.role === "user" ? [item.textContent] : [])).join(" ");
      const isLost = events.some(({ type, text }) => type === "caller_turn" && !kept.includes(text));
      const lost = expect.stringMatching(/^Caller turn \d never reached an agent/);
      expect([atMs, ...failures.map(({ message }) => message)]).toEqual(isLost ? [atMs, lost] : [atMs]);
      outcomes.add(isLost);
    }
    expect(outcomes).toContain(false);
    if (voice) expect(outcomes).toContain(true);
  });
});
