import { app, call, faultyModel, modelCallsOf, run, scenario, script, scriptedModel } from "offbook";
import { describe, expect, test } from "vitest";
import { ask, chat, client, codes, loop, named, talk } from "../../../support/chat-app.ts";
import { converse, dialogue, sleep } from "../../../support/conversation.ts";

const user = (content) => ({ role: "user", content });
const runWith = (open, model, rest = {}) =>
  run(scenario({ name: "test", agent: app(open, named("desk")), caller: script(["Hi"]), model, ...rest }));

const streaming = (options) => () =>
  async function* (text) {
    for await (const chunk of await ask("desk", [user(text)], { stream: true, ...options }))
      yield chunk.choices[0]?.delta.content ?? "";
  };

describe("tool calls", () => {
  test("have their results and durations, and the turn its tokens and cost", async () => {
    const open = chat("desk", { tools: { find: () => sleep(700, '{"at":"Hull"}') } });
    const result = await talk(open, { desk: [call("find", { brief: "P7" }), "In Hull."] });
    expect(result.failures).toEqual([]);
    expect(result.toolCalls).toMatchObject([
      { agent: "desk", input: { brief: "P7" }, output: { at: "Hull" }, durationMs: 700 },
    ]);
    expect(result.turns[0]).toMatchObject({ latencyMs: 900, parts: { modelMs: 200, toolMs: 700 } });
    expect(result.spend.agents.desk.costUsd).toBeGreaterThan(0);
    expect(result.messages[0].agent).toBe("desk");
  });

  test("one whose result is never shown is not believed to have run, nor not to have", async () => {
    const open = () => async (text) => (await ask("desk", [user(text)], { tools: { refund: null } })) && "Refunded.";
    const model = { desk: [call("refund")] };
    expect((await talk(open, model, { expect: { calls: "refund" } })).reason).toContain("may not have run");
    expect(codes(await talk(open, model, { expect: { neverCalls: "refund" } }))).toEqual(["expectation.neverCalls"]);
  });

  test("a result that is first shown in the next turn counts", async () => {
    const open = () => {
      const messages = [];
      return async (text) => {
        const { message } = (await ask("desk", [...messages, user(text)], { tools: { refund: null } })).choices[0];
        if (message.content) return message.content;
        messages.push(user(text), message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "paid" });
        return "Refunded.";
      };
    };
    const expected = { calls: { name: "refund", output: "paid" }, stack: ["desk"] };
    const result = await talk(
      open,
      { desk: [call("refund"), "Bye."] },
      { caller: ["Refund", "Thanks"], expect: expected },
    );
    expect(result.failures).toEqual([]);
  });

  test.each([
    ["a tool that was not offered", call("fnd"), {}, "agent.bad-call"],
    ["a tool under tool_choice none", call("find"), { tool_choice: "none" }, "agent.bad-call"],
    ["arguments that the schema refuses", call("find", { brief: 7 }), {}, "agent.bad-call"],
    ["a programming error told to the model", call("broken"), {}, "agent.tool-bug"],
  ])("%s fails the run", async (_, step, options, code) => {
    const tools = { find: () => "ok", broken: () => new TypeError("x is not a function") };
    expect(codes(await talk(chat("desk", { tools, ...options }), { desk: [step, "Done."] }))).toEqual([code]);
  });

  test("a stand-in is refused, and neverCalls is an error if no request was seen", async () => {
    expect(() => talk(chat("desk"), { desk: [] }, { tools: { find: () => 1 } })).toThrow("nothing can stand in");
    const result = await talk(() => () => "Hi.", {}, { expect: { neverCalls: "refund" }, knownNames: ["refund"] });
    expect([result.verdict, result.reason]).toEqual(["error", expect.stringContaining("the app asked no model")]);
  });
});

describe("a script cannot give an answer that no provider would", () => {
  const only = { type: "function", function: { name: "find" } };
  const allowed = { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [only] } };
  const post = (url, body) => () => async () =>
    (await fetch(url, { method: "POST", body: JSON.stringify(body) })).text();
  const chatWith = (tool_choice) => chat("desk", { tools: { find: () => "ok", refund: () => "ok" }, tool_choice });
  const responses = (tool_choice, ...hosted) =>
    post("http://127.0.0.1:9/responses", {
      ...{ model: "m", input: "Hi", tool_choice },
      tools: [{ type: "function", name: "find" }, { type: "function", name: "refund" }, ...hosted],
    });
  const gemini = (functionCallingConfig) =>
    post("http://127.0.0.1:9/m:generateContent", {
      contents: { parts: { text: "Hi" } },
      tools: { functionDeclarations: ["find", "read", "refund"].map((name) => ({ name })) },
      toolConfig: { functionCallingConfig },
    });
  const schema = {
    type: "object",
    properties: { city: { type: "string" } },
    required: ["city"],
    additionalProperties: false,
  };
  const response_format = { type: "json_schema", json_schema: { name: "place", strict: true, schema } };
  const first = { type: "function", name: "find" };

  test.each([
    [chatWith("required"), "Done.", "forces a call"],
    [chatWith(only), call("refund"), "allows only find"],
    [chatWith(allowed), call("refund"), "allows only find"],
    [chatWith(allowed), "Done.", null],
    [responses({ type: "allowed_tools", mode: "auto", tools: [first] }), call("refund"), "allows only find"],
    [responses("required", { type: "web_search" }), "Done.", null],
    [gemini({ mode: "ANY", allowedFunctionNames: ["find", "read"] }), call("refund"), "only find and read"],
    [chat("desk", { response_format }), '{"town":"Hull"}', "strict schema refuses"],
    [chat("desk", { response_format }), '{"city":"Hull"}', null],
    [chat("desk", { response_format }), '{"city":"Hu', null],
    [gemini(), call("find", ["P7"]), "are no object"],
  ])("%#", async (open, step, reason) => {
    const result = await converse({ agent: app(open), caller: ["Hi"], model: { app: [step] } });
    expect(result.reason).toEqual(reason && expect.stringContaining(reason));
  });

  test("but a custom tool takes free text", async () => {
    const open = responses("auto", { type: "custom", name: "shell" });
    const result = await converse({ agent: app(open), caller: ["Hi"], model: { app: [call("shell", "ls")] } });
    expect(result.failures).toEqual([]);
  });

  test("a hosted tool cannot be said never to be called", async () => {
    const setup = { agent: app(responses("auto", { type: "web_search" })), caller: ["Hi"], model: { app: ["Done."] } };
    const result = await converse({ ...setup, knownNames: ["web_search"], expect: { neverCalls: "web_search" } });
    expect(result.reason).toContain("runs at the provider");
  });
});

describe("the Responses API", () => {
  const stored = (options) => () => {
    let last;
    return async (text) => {
      const input = [...(last ? [] : [{ role: "system", content: "You are desk." }]), user(text)];
      last = await client().responses.create({ model: "gpt-4.1", input, previous_response_id: last?.id, ...options });
      return last.output_text;
    };
  };
  const echo = scriptedModel(({ instructions }) => instructions);

  test("keeps a system message behind previous_response_id, and a variant changes it once", async () => {
    const changes = { caller: script(["Hi", "Bye"]), instructions: { desk: (own) => `Briefly: ${own.toUpperCase()}` } };
    expect(dialogue(await runWith(stored(), echo, changes))[3]).toBe("desk: Briefly: YOU ARE DESK.");
  });

  test("a background response is refused", async () => {
    expect(codes(await runWith(stored({ background: true }), echo))).toEqual(["bench.adapter"]);
  });
});

describe("speech", () => {
  const text = "It is in Hull. It will come on Monday, before noon, unless it snows again.";
  const model = scriptedModel({ desk: [text] }, { latencyMs: 300, tokensPerSecond: 10 });

  test("a streamed answer is one message, whose latency is that of its first word", async () => {
    const result = await runWith(streaming(), model);
    expect([result.reason, dialogue(result)[1], result.turns[0].latencyMs]).toEqual([null, `desk: ${text}`, 300]);
  });

  test("with a voice, it starts after the first sentence", async () => {
    const result = await runWith(streaming(), model, {
      voice: { detectionMs: 0, synthesisMs: 0, wordsPerMinute: 100 },
    });
    expect([result.reason, dialogue(result).slice(1), result.turns[0].latencyMs]).toEqual([
      null,
      [`desk: ${text}`],
      800,
    ]);
  });

  test.each([false, true])(
    "with voice %s, the words before a further request are a message of their own",
    async (voice) => {
      const open = () =>
        async function* (text) {
          yield* streaming()()(text);
          yield* streaming()()(text);
        };
      const result = await runWith(open, scriptedModel({ desk: ["One moment.", "Done."] }, { latencyMs: 300 }), {
        voice,
      });
      expect(dialogue(result).slice(1)).toEqual(["desk: One moment.", "desk: Done."]);
    },
  );

  test("the app can greet and end the conversation", async () => {
    const open = async ({ say, end }) => {
      await say("Hello.");
      return { answer: () => end() };
    };
    const result = await converse({ agent: app(open), caller: ["Bye"], model: {} });
    expect([result.reason, dialogue(result)]).toEqual([null, ["app: Hello.", "caller: Bye"]]);
  });

  test.each([
    ["no function", () => ({}), "must give answer(text)"],
    ["an object", () => () => ({ text: "Hi" }), "but gave an object"],
    ["nothing", () => () => {}, "never answered"],
    ["an error", () => () => Promise.reject(new Error("Down.")), "Down."],
  ])("an app that gives %s does not pass", async (_, open, reason) => {
    expect((await talk(open, {})).reason).toContain(reason);
  });
});

describe("a provider's fault is real, so the app's own retries are tested", () => {
  const faulty = (fault) => faultyModel(scriptedModel({ desk: ["Hello."] }), { ...fault, on: 1 });

  test.each([
    ["429 Too Many Requests", 429],
    ["overloaded", 500],
  ])("%s", async (error, status) => {
    expect((await runWith(chat("desk"), faulty({ error }))).reason).toContain(`${status} ${error}`);
    const retried = await runWith(
      () => (text) => loop("desk", text, { openai: client({ maxRetries: 1 }) }),
      faulty({ error }),
    );
    expect([retried.reason, dialogue(retried)[1]]).toEqual([null, "desk: Hello."]);
    expect(retried.turns[0].latencyMs).toBeGreaterThan(300);
  });

  test.each([chat("desk"), streaming()])("a cut stream", async (open) => {
    expect((await runWith(open, faulty({ cut: true }))).reason).toContain("terminated");
  });
});

describe("a variant", () => {
  const echo = scriptedModel(({ instructions, settings }) => `${settings.model}: ${instructions}`);

  test("changes the instructions and the model that a request has", async () => {
    const changes = { instructions: { desk: (own) => `${own} Be brief.` }, models: { desk: "gpt-4.1-mini" } };
    const [before, after] = [await runWith(chat("desk"), echo), await runWith(chat("desk"), echo, changes)];
    expect(dialogue(after)[1]).toBe("desk: gpt-4.1-mini: You are desk. Be brief.");
    expect(modelCallsOf(after.events)[0].response.usage.costUsd).toBeLessThan(before.spend.agents.desk.costUsd);
  });

  test("gives one agent a model of its own, whose unused steps count", async () => {
    const result = await runWith(chat("desk"), echo, { models: { desk: scriptedModel({ desk: ["Mine.", "More."] }) } });
    expect([dialogue(result)[1], codes(result)]).toEqual(["desk: Mine.", ["script.left-over"]]);
  });

  test("whose function gives no text, or which names no agent, does not pass", async () => {
    expect((await runWith(chat("desk"), echo, { instructions: { desk: () => {} } })).reason).toContain("not text");
    await expect(runWith(chat("desk"), echo, { models: { dsk: "gpt-4.1-mini" } })).rejects.toThrow('"dsk" in models');
  });
});

describe("under pressure", () => {
  test("a loop with no end is stopped", async () => {
    const open = () => async (text) => {
      for (;;) await ask("desk", [user(text)], { tools: { transfer_to_desk: null } });
    };
    const model = scriptedModel(() => call("transfer_to_desk"));
    expect((await runWith(open, model)).reason).toMatch(/1000 times in one turn.*transfer_to_desk/);
  });

  test("work that waits for a timer after the conversation still shows", async () => {
    const open = () => (text) => {
      setTimeout(() => loop("desk", text, { tools: { refund: () => sleep(100) } }), 20_000);
      return "On it.";
    };
    const result = await talk(open, { desk: [call("refund"), "Done."] }, { expect: { neverCalls: "refund" } });
    expect(codes(result)).toEqual(["expectation.neverCalls"]);
  });

  test.each([
    [true, false],
    [false, true],
  ])("Stop reaches a sub-agent only if the app passes its signal on: %s", async (passes, deployed) => {
    const open = ({ state, signal }) => {
      const tools = { build: () => sleep(5000), deploy: () => (state.deployed = true) };
      const work = () => loop("worker", "Go", { tools, signal: passes ? signal : undefined });
      return (text) => loop("desk", text, { tools: { work }, signal });
    };
    const model = { desk: [call("work")], worker: [call("build"), call("deploy"), "Deployed."] };
    const caller = ["Ship it", { stop: true, atMs: 1000 }];
    const result = await talk(open, model, {
      caller,
      state: () => ({ deployed: false }),
      expect: { state: { deployed } },
    });
    expect(result.failures).toEqual([]);
  });

  test("a copy or a proxy of the context or of a turn has its signal", async () => {
    const signals = [];
    const open = (context) => (_, turn) => {
      signals.push(
        { ...context }.signal,
        { ...turn }.signal,
        new Proxy(context, {}).signal,
        Object.create(turn).signal,
      );
      return sleep(5000, "Late.");
    };
    await talk(open, {}, { caller: ["Hi", { stop: true, atMs: 1000 }] });
    expect(signals.map((signal) => signal.aborted)).toEqual([true, true, true, true]);
  });

  const busy = (obeys) => () => {
    const messages = [];
    return async function* (text, turn) {
      const signal = obeys ? turn.signal : undefined;
      const research = () => loop("clerk", "Look it up", { tools: { read: () => sleep(300) }, signal });
      const draft = [...messages];
      yield "One moment. ";
      yield await loop("desk", text, { tools: { research }, signal }, draft);
      yield await loop("claims", "Anything to add?", { signal }, draft);
      messages.splice(0, messages.length, ...draft);
    };
  };
  const model = ({ agent, messages }) =>
    messages.at(-1).role === "tool" || agent === "claims"
      ? "That is all."
      : call(agent === "desk" ? "research" : "read");

  test.each([
    [false, false],
    [true, false],
    [true, true],
  ])(
    "with voice %s and signals passed %s, the caller can speak, hang up or stop at any moment",
    async (voice, obeys) => {
      const setup = { agent: app(busy(obeys), named("desk", "clerk", "claims")), model, voice };
      const { virtualMs } = await converse({ ...setup, caller: ["go"] });
      for (let atMs = 0; atMs <= virtualMs; atMs += voice ? 250 : 100) {
        for (const step of [{ say: "Wait" }, { hangUp: true }, { stop: true }]) {
          const result = await converse({ ...setup, caller: ["go", { ...step, atMs }] });
          expect(result.failures, JSON.stringify({ step, atMs })).toEqual([]);
          if (!step.say) expect(result.messages.filter((message) => message.atMs > atMs)).toEqual([]);
        }
      }
    },
  );
});
