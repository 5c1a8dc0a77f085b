import { agent, call, modelCallsOf, task, taskGroup } from "offbook";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { converse, dialogue, does, moves, sleep } from "../../support/conversation.ts";

const desk = (extra) => agent({ name: "desk", instructions: "", ...extra });
const sales = agent({ name: "sales", instructions: "" });
const form = (extra = {}) =>
  task({
    name: "form",
    instructions: "",
    result: z.string(),
    tools: { done: does((ctx) => ctx.complete("filled")) },
    ...extra,
  });
const working = (work, extra = {}) => desk({ tools: { work: does(work) }, ...extra });
const broken = () => Promise.reject(new Error("no database"));
const forever = () => new Promise(() => {});
const down = Array(3).fill({ error: "overloaded" });

describe("a hook that throws", () => {
  test("fails its task, which the parent hears of", async () => {
    const result = await converse({
      agent: working((ctx) => ctx.delegate(form({ onEnter: broken }))),
      caller: ["Hi"],
      model: { desk: [call("work"), "Sorry."] },
    });
    expect(result.reason).toBeNull();
    expect(result.toolCalls[0].error).toBe("no database");
  });

  test("on the way out fails the run, but does not stop the handoff", async () => {
    const result = await converse({
      agent: working((ctx) => ctx.handoff(sales), { onExit: broken }),
      caller: ["Hi"],
      model: { desk: [call("work")], sales: ["Sales."] },
    });
    expect(result.reason).toBe("desk: onExit threw: no database");
    expect(dialogue(result)).toEqual(["caller: Hi", "sales: Sales."]);
  });

  test("between the steps of a group fails the group", async () => {
    const group = taskGroup({ name: "steps", tasks: [form()], onTaskCompleted: broken });
    const result = await converse({
      agent: working((ctx) => ctx.delegate(group)),
      caller: ["Hi"],
      model: { desk: [call("work"), "Sorry."], form: [call("done")] },
    });
    expect(result.toolCalls[0].error).toBe("steps failed at form: no database");
  });

  test.each([
    [{ instructions: async () => "Help." }, "desk: The instructions function of desk must return text."],
    [{ tools: async () => ({}) }, "desk: The tools function of desk cannot be async."],
  ])("is like a function that gives a promise where a value is needed (%#)", async (extra, reason) => {
    expect((await converse({ agent: desk(extra), caller: ["Hi"], model: () => "Hello." })).reason).toBe(reason);
  });
});

describe("a hook that runs long", () => {
  test("holds the caller's words until it is done", async () => {
    const result = await converse({
      agent: desk({ onEnter: () => sleep(60_000) }),
      caller: [{ say: "Hi", atMs: 0 }],
      model: { desk: ["Hello."] },
    });
    expect(result.turns[0]).toMatchObject({ latencyMs: 60_100, parts: { otherMs: 60_000, modelMs: 100 } });
  });

  test("holds a handoff until it is done", async () => {
    const result = await converse({
      agent: working((ctx) => ctx.handoff(sales), { onExit: () => sleep(60_000) }),
      caller: ["Hi"],
      model: { desk: [call("work")], sales: ["Sales."] },
    });
    expect(result.transitions[1]).toMatchObject({ to: "sales", atMs: 60_100 });
  });

  test.each(["onEnter", "onExit"])("gets only the grace period after a hang-up (%s)", async (hook) => {
    const result = await converse({
      agent: desk({ [hook]: forever }),
      caller: [{ hangUp: true, atMs: 1000 }],
      model: {},
    });
    expect(result.transitions.at(-1)).toMatchObject({ kind: "end", atMs: 31_000 });
  });

  test("is named if it never ends", async () => {
    const result = await converse({ agent: desk({ onEnter: forever }), caller: ["Hi"], model: {} });
    expect(result.reason).toContain("desk waits for its onEnter");
  });

  test("cannot outlast a hang-up by writing a group's summary", async () => {
    const group = taskGroup({ name: "steps", tasks: [form()], summarize: forever });
    const result = await converse({
      agent: working((ctx) => ctx.delegate(group)),
      caller: ["Hi", { hangUp: true, atMs: 1000 }],
      model: { desk: [call("work")], form: [call("done")] },
    });
    expect(result.reason).toBeNull();
    expect(result.virtualMs).toBe(1000);
  });
});

describe.each([false, true])("a ctx call that nobody awaits (voice: %s)", (voice) => {
  test("is served in order", async () => {
    const onEnter = (ctx) => {
      void ctx.say("Good morning.");
      void ctx.reply();
      void ctx.delegate(form({ onEnter: (inner) => inner.say("Name?") }));
    };
    const result = await converse({ agent: desk({ onEnter }), voice, caller: [], model: { desk: ["How are you?"] } });
    expect(result.reason).toBeNull();
    expect(dialogue(result)).toEqual(["desk: Good morning.", "desk: How are you?", "form: Name?"]);
  });

  const replyThenSay = (ctx) => void [ctx.reply(), ctx.say("Two."), ctx.reply(), ctx.say("Four.")];
  test.each([
    ["a hook", desk({ onEnter: replyThenSay }), [], ["One.", "Three."], "One. Two. Three. Four."],
    [
      "a tool",
      working(replyThenSay),
      ["Hi"],
      [call("work"), "One.", "Three.", "End."],
      "Hi One. Two. Three. Four. End.",
    ],
    [
      "a hook whose reply calls a tool that speaks",
      working((ctx) => ctx.say("Wait."), { onEnter: replyThenSay }),
      [],
      [call("work"), "One.", "Three."],
      "Wait. One. Two. Three. Four.",
    ],
    [
      "a hook that then ends the call",
      desk({ onEnter: (ctx) => void [replyThenSay(ctx), ctx.end()] }),
      [],
      [],
      "Two. Four.",
    ],
  ])("is spoken in the order asked, from %s", async (_, agent, caller, steps, words) => {
    const result = await converse({ agent, voice, caller, model: { desk: steps } });
    expect(result.reason).toBeNull();
    expect(result.messages.map(({ text }) => text).join(" ")).toBe(words);
  });

  test("keeps its batch open until the task returns", async () => {
    const result = await converse({
      agent: working((ctx) => void ctx.delegate(form())),
      voice,
      caller: ["Hi", "Sam"],
      model: { desk: [call("work"), "Thanks."], form: ["Name?", call("done")] },
    });
    expect(dialogue(result)).toEqual(["caller: Hi", "form: Name?", "caller: Sam", "desk: Thanks."]);
  });

  test.each([
    ["a handoff", (ctx) => ctx.handoff(agent({ ...sales, onEnter: (inner) => inner.end() }))],
    ["the end", (ctx) => ctx.end()],
  ])("has its reply heard before %s", async (_, leave) => {
    const work = async (ctx) => {
      void ctx.reply("Say goodbye.");
      await sleep(10);
      leave(ctx);
    };
    const result = await converse({
      agent: working(work),
      voice,
      caller: ["Hi"],
      model: { desk: [call("work"), "Goodbye."] },
    });
    expect(result.reason).toBeNull();
    expect(dialogue(result)).toEqual(["caller: Hi", "desk: Goodbye."]);
  });

  test("ends the conversation in good order if its model is down", async () => {
    const result = await converse({
      agent: desk({ onEnter: (ctx) => void ctx.reply() }),
      voice,
      caller: [],
      model: { desk: down },
    });
    expect(result.failures.map(({ message }) => message)).toEqual([
      "desk: The model of desk failed 3 times: overloaded",
    ]);
    expect(result.transitions.at(-1)).toMatchObject({ kind: "end", cause: "failure" });
  });

  test("does nothing once its agent has left", async () => {
    const work = (ctx) => {
      ctx.handoff(sales);
      setTimeout(() => {
        void [ctx.say("Still here."), ctx.reply(), ctx.delegate(form()), ctx.spawn(sales, "Go")];
        ctx.switchTo(desk({}));
        ctx.end();
      }, 500);
    };
    const result = await converse({
      agent: working(work),
      voice,
      caller: ["Hi", { silenceMs: 1000 }, "Bye"],
      model: { desk: [call("work")], sales: ["Sales.", "Goodbye."] },
    });
    expect(result.reason).toBeNull();
    expect(dialogue(result)).toEqual(["caller: Hi", "sales: Sales.", "caller: Bye", "sales: Goodbye."]);
    expect(moves(result)).toEqual(["start desk", "handoff sales", "end"]);
  });
});

describe("onSilence", () => {
  const prompts = (afterMs) => ({ onSilence: { afterMs, run: (ctx) => ctx.say("Are you there?") } });
  const promptTimes = ({ messages }) =>
    messages.filter(({ text }) => text === "Are you there?").map(({ atMs }) => atMs);

  test("runs each time that the line has been quiet for so long, and never while the agents work", async () => {
    const result = await converse({
      agent: working(() => sleep(10_000), prompts(3000)),
      caller: ["Hi", { silenceMs: 7000 }],
      model: { desk: [call("work"), "Done."] },
    });
    expect(promptTimes(result)).toEqual([13_200, 16_200]);
    expect(result.turns[0].deadAirMs).toBe(10_200);
  });

  test("does not run while the caller speaks", async () => {
    const result = await converse({
      agent: desk(prompts(3000)),
      voice: true,
      caller: [{ silenceMs: 2900 }, "one two three four five six seven eight nine ten"],
      model: { desk: ["I see."] },
    });
    expect(dialogue(result).slice(1)).toEqual(["desk: I see."]);
  });

  test("is the active task's, not its parked parent's", async () => {
    const onSilence = { afterMs: 5000, run: (ctx) => ctx.fail(new Error("no answer")) };
    const result = await converse({
      agent: working((ctx) => ctx.delegate(form({ onSilence })), prompts(3000)),
      caller: ["Hi", { silenceMs: 6000 }],
      model: { desk: [call("work"), "Call again."], form: ["Name?"] },
    });
    expect(dialogue(result).slice(1)).toEqual(["form: Name?", "desk: Call again."]);
    expect(result.transitions[2]).toMatchObject({ kind: "return", cause: "onSilence", error: "no answer", atMs: 5200 });
  });

  test("drops its reply if the caller speaks after all", async () => {
    const result = await converse({
      agent: desk({ onSilence: { afterMs: 3000, run: (ctx) => ctx.reply("Check on them.") } }),
      caller: [{ say: "Sorry", atMs: 3050 }],
      model: { desk: ["No problem."] },
    });
    expect(modelCallsOf(result.events)).toMatchObject([{ response: { cancelled: true } }, { instructions: "" }]);
  });

  test("is refused without a time", () => {
    expect(() => desk({ onSilence: () => {} })).toThrow("The onSilence of desk must be { afterMs, run }");
  });
});
