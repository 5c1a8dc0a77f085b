/** A word takes 400 ms, detection 500 ms and synthesis 200 ms. The model takes 100 ms. */
import { agent, call, mishear, modelCallsOf, run, scenario, script, scriptedModel, session, turnByTurn } from "offbook";
import { describe, expect, test } from "vitest";
import { converse, dialogue, does } from "../../support/conversation.ts";

const desk = agent({ name: "desk", instructions: "", tools: { note: does((ctx) => (ctx.state.noted = true)) } });
const talk = (caller, rest = {}) => converse({ agent: desk, caller, voice: true, model: () => "I see.", ...rest });
const pausing = (pauseMs) => ({ say: ["A table", { pauseMs }, "for two"] });
const shown = ({ events }) =>
  modelCallsOf(events)
    .at(-1)
    .thread.slice()
    .map(({ text }) => text);
const codes = ({ failures }) => failures.map(({ code }) => code);
const figures = ({ scores }) => Object.fromEntries(scores.map(({ name, value }) => [name, value]));
const echo = turnByTurn("desk", ({ say }) => ({ answer: ({ texts }) => say(texts.join("|")) }));

describe("a pause", () => {
  test.each([
    [400, ["A table for two"], { cutIns: 0, earlyEnds: 0 }],
    [700, ["A table", "for two"], { cutIns: 0, earlyEnds: 1 }],
    [1300, ["A table", "I", "for two"], { cutIns: 1, earlyEnds: 1, timeToStop: 0 }],
  ])("of %i ms is in one turn, and shows the model %j", async (pauseMs, history, wanted) => {
    const result = await talk([pausing(pauseMs)]);
    expect(codes(result)).toEqual([]);
    expect(shown(result)).toEqual(history);
    expect(result.turns).toMatchObject([{ turn: 1, text: "A table for two", latencyMs: 800 }]);
    expect(figures(result)).toMatchObject({ firstWord: 800, ...wanted });
  });

  test("what the agent does about half a turn belongs to that turn", async () => {
    const result = await talk(["Hi", pausing(3000)], {
      model: { desk: ["Hello.", call("note"), "Noted.", "For two."] },
      state: () => ({ noted: false }),
      expect: { afterTurn: { 1: { state: { noted: false }, neverCalls: "note" }, 2: { calls: { name: "note" } } } },
    });
    expect(codes(result)).toEqual([]);
  });

  test("is kept by mishear()", async () => {
    const caller = mishear(script([pausing(700)]), { dropWords: 0, confuseDigits: 1 });
    const result = await run(
      scenario({ name: "t", agent: desk, voice: true, caller, model: scriptedModel(() => "So.") }),
    );
    expect(shown(result)).toEqual(["A table", "for three"]);
  });
});

test.each([true, false])(
  "the agent gets what was heard, and the trace keeps what was said (voice: %s)",
  async (voice) => {
    const result = await talk([{ say: "For fifteen", heardAs: "For fifty" }], { voice });
    expect(shown(result)).toEqual(["For fifty"]);
    expect(result.events.find(({ type }) => type === "caller_turn")).toMatchObject({ said: "For fifteen" });
  },
);

test("the agent talks on through a backchannel and a noise, which are no turns", async () => {
  const on = { speaks: true };
  const result = await talk(["Hi", { backchannel: "mm-hm", on }, { noiseMs: 300, afterMs: 0 }, { backchannel: "ok" }], {
    model: { desk: ["One two three four."] },
  });
  expect([codes(result), dialogue(result)]).toEqual([[], ["caller: Hi", "desk: One two three four."]]);
  expect(result.events.filter(({ type }) => type === "words_dropped")).toMatchObject([
    { text: "mm-hm" },
    { text: "ok" },
  ]);
  expect(figures(result).timeToStop).toBeUndefined();
});

test.each([pausing(1), { backchannel: "mm" }, { noiseMs: 1, atMs: 5 }])(
  "%j is refused without a voice",
  async (step) => {
    const result = await talk(["Hi", step], { voice: false });
    expect(result.verdict).toBe("error");
    expect(result.reason).toContain("Add `voice: true`");
  },
);

test.each([
  [{ say: ["A", "B"] }, /words and pauses in turn/],
  [{ say: ["A", { pauseMs: 1 }] }, /words and pauses in turn/],
  [{ ...pausing(1), heardAs: "A" }, /one text for each phrase/],
  [{ say: "A", heardAs: "" }, /use noiseMs/],
])("%j is no step", (step, message) => expect(() => script([step])).toThrow(message));

describe("speech faults", () => {
  test.each([
    [{ service: "recognition", delayMs: 1000 }, [], ["Hi"], 1350],
    [{ service: "synthesis", delayMs: 1000 }, [], ["Hi"], 1700],
    [{ service: "recognition", error: "503" }, [], ["[inaudible]"], 700],
    [{ service: "synthesis", error: "503" }, ["invariant.turn-unanswered"], [], null],
    [{ service: "synthesis", on: 2, error: "503" }, ["script.fault-missed"], ["Hi"], 700],
  ])("%j", async (fault, failures, said, latencyMs) => {
    const result = await talk(["Hi"], { agent: echo, voice: { faults: [fault] } });
    expect(codes(result)).toEqual(failures);
    expect(result.messages.slice(1).map(({ text }) => text)).toEqual(said);
    expect(result.turns[0].latencyMs).toBe(latencyMs);
    expect(figures(result).firstWord ?? null).toBe(latencyMs);
  });

  test("are refused by a session", () => {
    expect(() => session({ agent: desk, voice: { faults: [] } })).toThrow(/Only a scenario/);
  });
});

describe("an adapter that owns turn-taking", () => {
  /** `decide` gets each phrase once it is recognised. */
  const owning = (decide) => ({
    kind: "adapter",
    connect(host) {
      const [stack, rest] = [host.start("desk"), () => host.setBusy(!host.speaker.quiet)];
      const answer = (sound) => {
        host.callerWords.deliver([sound], "desk");
        const playback = host.speaker.open("desk", { onStarted() {}, onFinished: rest });
        playback.add("One two three four five.");
        playback.end();
      };
      const recognised = (sound, _, isFinal) => {
        if (isFinal) decide(sound, { answer, drop: () => host.callerWords.drop([sound], "too short") });
        rest();
      };
      let close = (_) => {};
      const closed = new Promise((resolve) => {
        close = resolve;
      });
      rest();
      return {
        callerAudio: { soundStarted() {}, soundStopped: rest, recognised, recognitionFailed: rest },
        run: async () => stack.end(await closed),
        close: (reason) => close(reason),
      };
    },
  });
  const failing = { faults: [{ service: "recognition", error: "503" }] };

  test.each([
    ["drops a turn with a reason", (_, { drop }) => drop(), true, []],
    ["loses a turn", () => {}, true, ["invariant.turn-delivery", "invariant.turn-unanswered"]],
    [
      "loses half a turn",
      (sound, { answer }) => sound.isUnfinished || answer(sound),
      true,
      ["invariant.turn-delivery"],
    ],
    ["says nothing when recognition fails", () => {}, failing, ["invariant.turn-unanswered"]],
  ])("%s", async (_, decide, voice, failures) => {
    expect(codes(await talk([pausing(500)], { agent: owning(decide), voice }))).toEqual(failures);
  });

  test("an agent that never stops is timed to the end of its words", async () => {
    const result = await talk([pausing(500)], { agent: owning((sound, { answer }) => answer(sound)) });
    // It starts 150 ms into the pause and speaks for 2 s, and its second answer waits for that.
    expect(figures(result)).toMatchObject({ cutIns: 1, timeToStop: 1650, firstWord: 850 });
  });
});

describe("a model that streams", () => {
  const long = "Yes we can. The second sentence is a rather long one. And here is a third.";
  const streaming = (caller, steps, tokensPerSecond = 5) =>
    run(
      scenario({
        name: "t",
        agent: desk,
        voice: true,
        caller: script(caller),
        model: scriptedModel({ desk: steps }, { latencyMs: 100, tokensPerSecond }),
      }),
    );

  test.each([2, 5])("is heard after its first sentence, and is one message (%i tokens a second)", async (pace) => {
    const result = await streaming(["Hi", "Thanks"], [long, "Bye."], pace);
    const modelMs = 100 + 4000 / pace;
    expect(result.turns[0]).toMatchObject({ latencyMs: 700 + modelMs });
    expect(result.turns[0].parts).toEqual({ detectionMs: 500, modelMs, toolMs: 0, synthesisMs: 200, otherMs: 0 });
    expect([codes(result), shown(result)]).toEqual([[], ["Hi", long, "Thanks"]]);
  });

  test("is cancelled by an interruption, which uses up its step and leaves only the heard words", async () => {
    const result = await streaming(["Hi", { say: "Wait", on: { speaks: true }, afterMs: 900 }], [long, "Bye."]);
    expect([codes(result), shown(result)]).toEqual([[], ["Hi", "Yes we", "Wait"]]);
    expect(modelCallsOf(result.events)[0].response.cancelled).toBe(true);
    expect(dialogue(result).at(-1)).toBe("desk: Bye.");
  });
});

test("a wait that the caller gives up on counts towards the first word, and a run without a voice has no such figure", async () => {
  const impatient = ["Hi", { say: "Hello?", afterMs: 2000 }];
  expect(figures(await talk(impatient, { latencyMs: 3000 }))).toMatchObject({ latency: 3700, firstWord: 5700 });
  expect(figures(await talk(impatient, { voice: false }))).not.toHaveProperty("discardedCalls");
});
