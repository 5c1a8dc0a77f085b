import { createOpenAI } from "@ai-sdk/openai";
import { agent, liveModel, run, script, session, task } from "offbook";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { dialogue, does } from "../../support/conversation.ts";
import { chat, provider, responsesOf, runLive } from "../../support/live.ts";
import { refusal } from "../../support/provider.mjs";

const roles = ({ messages }) => messages.map(({ role }) => role).join(" ");
const withTool = (work = () => "ok") => agent({ name: "a", instructions: "Help.", tools: { work: does(work) } });

describe("requests", () => {
  test("carry the instructions, tools, settings and key", async () => {
    let authorization;
    const server = await provider(
      (_body, _index, headers) => {
        authorization = headers.authorization;
        return "Hi.";
      },
      { apiKey: "key-for-the-test\n", temperature: 0.2, providerOptions: { openaiCompatible: { top_k: 3 } } },
    );
    await runLive(server.model, { agent: withTool() });
    expect(authorization).toBe("Bearer key-for-the-test");
    expect(server.requests[0]).toMatchObject({
      stream: true,
      temperature: 0.2,
      top_k: 3,
      messages: [
        { role: "system", content: "Help." },
        { role: "user", content: "Hello" },
      ],
      tools: [{ function: { name: "work", parameters: { type: "object" } } }],
    });
  });

  test("begin and end with the user, even when an agent speaks first and twice", async () => {
    const server = await provider(() => "Hi.");
    const onEnter = async (ctx) => {
      await ctx.reply();
      await ctx.reply();
    };
    await runLive(server.model, { agent: agent({ name: "a", instructions: "Help.", onEnter }) });
    expect(server.requests.map(roles)).toEqual([
      "system user",
      "system user assistant user",
      "system user assistant user",
    ]);
    expect(server.requests[2].messages[2].content).toBe("Hi.\n\nHi.");
  });

  test("join speech to its calls, and make a reused call id unique", async () => {
    const server = await provider((_, index) => (index < 2 ? { text: "One moment.", calls: [["work"]] } : "Done."));
    await runLive(server.model, { agent: withTool() });
    const { messages } = server.requests[2];
    const ids = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
    expect(roles({ messages })).toBe("system user assistant tool assistant tool");
    expect(new Set(ids).size).toBe(2);
    expect(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(ids);
  });

  test("hold each speech once, and each call beside its result, after a task", async () => {
    const step = task({
      name: "step",
      instructions: "",
      result: z.string(),
      tools: { finish: does((ctx) => ctx.complete("x")) },
    });
    const answers = [{ text: "First.", calls: [["work"]] }, "Second?", { calls: [["finish"]] }, "Third."];
    const server = await provider((_, index) => answers[index]);
    await runLive(server.model, { agent: withTool((ctx) => ctx.delegate(step)), caller: script(["Hello", "Yes"]) });
    expect(roles(server.requests[3])).toBe("system user assistant user assistant tool");
    expect(server.requests[3].messages[2].content).toBe("First.\n\nSecond?");
  });

  test("go on after arguments that are not JSON", async () => {
    const server = await provider((_, index) => (index === 0 ? { calls: [["work", '{"a":']] } : "Sorry."));
    const result = await runLive(server.model, { agent: withTool() });
    expect(result.toolCalls[0].error).toMatch(/not a JSON object/);
    expect(result.verdict).toBe("pass");
  });
});

describe("a model of spec v4", () => {
  const metadata = (value) => ({ providerMetadata: { acme: value } });
  const options = (value) => ({ providerOptions: { acme: value } });
  const modelOf = (name, prompts) =>
    liveModel({
      specificationVersion: "v4",
      provider: name,
      modelId: "one",
      async doStream({ prompt }) {
        prompts.push(prompt);
        const stream = ReadableStream.from([
          { type: "stream-start", warnings: [] },
          { type: "ping" },
          { type: "reasoning-start", id: "0" },
          { type: "reasoning-delta", id: "0", delta: "Hm." },
          { type: "reasoning-end", id: "0", ...metadata({ signature: "s" }) },
          { type: "custom", kind: "acme.note", ...metadata({ note: 1 }) },
          { type: "text-start", id: "0", ...metadata({ item: "t" }) },
          { type: "text-delta", id: "0", delta: "One two three four five six seven eight." },
          { type: "text-end", id: "0" },
          {
            type: "finish",
            finishReason: { unified: "stop", raw: "stop" },
            usage: { inputTokens: { total: 30, cacheRead: 20 }, outputTokens: { total: 5 } },
          },
        ]);
        return { stream };
      },
    });
  const text = "One two three four five six seven eight.";

  test("gets its reasoning and metadata back", async () => {
    const prompts = [];
    const result = await runLive(modelOf("acme", prompts), { caller: script(["Hello", "Again"]) });
    expect(responsesOf(result)[0].usage).toMatchObject({ inputTokens: 30, cachedTokens: 20, outputTokens: 5 });
    expect(prompts[1][2].content).toEqual([
      { type: "reasoning", text: "Hm.", ...options({ signature: "s" }) },
      { type: "custom", kind: "acme.note", ...options({ note: 1 }) },
      { type: "text", text, ...options({ item: "t" }) },
    ]);
  });

  test("gets back only the words that were heard, if it was cut off", async () => {
    const prompts = [];
    const caller = script(["Hello", { say: "Wait", on: { speaks: true }, afterMs: 900 }]);
    await runLive(modelOf("acme", prompts), { caller, voice: true });
    expect(prompts[1][2].content).toEqual([{ type: "text", text: "One two" }]);
  });

  test("is not shown another provider's reasoning", async () => {
    const prompts = [];
    const second = agent({ name: "second", instructions: "Help.", model: modelOf("other", prompts) });
    const onEnter = (ctx) => ctx.reply().then(() => ctx.handoff(second));
    await runLive(modelOf("acme", []), { agent: agent({ name: "first", instructions: "", onEnter }) });
    expect(prompts.at(-1)[2].content).toEqual([{ type: "text", text }]);
  });
});

describe("usage", () => {
  test.for([
    ["is priced by the model's name", { model: "gpt-4.1" }, 0.00028],
    ["is priced as `like` says", { like: "openai/gpt-4.1" }, 0.00028],
    ["has no cost if the price is unknown", {}, undefined],
    ["costs nothing on a free model", { model: "gpt-4.1", free: true }, 0],
  ])("%s", async ([, options, costUsd]) => {
    const [{ usage }] = responsesOf(await runLive((await provider(() => "Hi.", options)).model));
    expect([usage.source, usage.costUsd]).toEqual(["reported", costUsd]);
  });

  test("is estimated, and says so, where the provider gives none", async () => {
    const server = await provider(() => ({ text: "Hi.", usage: null }));
    expect(responsesOf(await runLive(server.model))[0].usage).toMatchObject({ source: "estimated", outputTokens: 3 });
  });
});

describe("trouble", () => {
  test("Retry-After is honoured, and the wait is not the agent's latency", async () => {
    const times = [];
    const server = await provider((_, index) => {
      times.push(performance.now());
      return index === 0
        ? refusal(429, "Slow down", { "retry-after": "2" })
        : { text: "Hi.", delayMs: 30, tailMs: 200 };
    });
    const result = await runLive(server.model);
    const [{ firstTokenMs, atMs, measured }] = responsesOf(result);
    expect(times[1] - times[0]).toBeGreaterThan(1990);
    expect(measured).toBe(true);
    expect(firstTokenMs).toBeGreaterThan(25);
    expect(atMs).toBeGreaterThan(Math.max(firstTokenMs, 225));
    expect(result.turns[0].latencyMs).toBeLessThan(2000);
  });

  test("a wait of hours is refused at once", async () => {
    const date = new Date(Date.now() + 7_200_000).toUTCString();
    const server = await provider(() => refusal(429, "Daily quota", { "retry-after": date }));
    expect((await runLive(server.model)).reason).toMatch(/HTTP 429: Daily quota: it asks for a wait of 7\d{3} s/);
  });

  test.for([
    ["a server error", refusal(503, "Overloaded")],
    ["a cut stream", { text: "Your refund is", cut: true }],
    ["a dropped connection", { text: "Your refund is", tailMs: 50, cut: "reset" }],
    ["a stall", { text: "Late", tailMs: 3000 }],
  ])("%s is tried again", async ([, first]) => {
    const server = await provider((_, index) => (index === 0 ? first : "Hi."), { timeoutMs: 1500 });
    expect(dialogue(await runLive(server.model))).toEqual(["caller: Hello", "a: Hi."]);
  });

  test("a cut stream is never an answer, though the client finishes it", async () => {
    const { baseURL } = await provider(() => ({ text: "Your refund is", cut: true }));
    const model = liveModel(createOpenAI({ baseURL, apiKey: "none" }).chat("stand-in"), { retries: 0 });
    expect(await runLive(model)).toMatchObject({ verdict: "error", reason: expect.stringMatching(/the stream/) });
  });

  test("a server that is not there is an error, not the agent's failure", async () => {
    const server = await provider(() => "Hi.", { retries: 1 });
    server.stop();
    expect(await runLive(server.model)).toMatchObject({
      verdict: "error",
      reason: expect.stringMatching(/2 times.*ECONNREFUSED/),
    });
  });

  test("a key that the provider echoes is blanked", async () => {
    const apiKey = "0123456789abcdef";
    const server = await provider(() => refusal(401, `Wrong key ${apiKey}`), { apiKey });
    const sdk = liveModel(createOpenAI({ baseURL: server.baseURL, apiKey }).chat("stand-in"));
    for (const model of [server.model, sdk])
      expect((await runLive(model)).reason).toMatch(/401: Wrong key \[redacted]$/);
  });
});

describe("limits", () => {
  const trials = (model, count) =>
    Promise.all(Array.from({ length: count }, (_, index) => run(chat(model), { tapes: "live", trial: index + 1 })));

  test("no more requests are in flight than `concurrency`", async () => {
    const server = await provider(() => ({ text: "Hi.", delayMs: 150 }), { concurrency: 3 });
    expect((await trials(server.model, 12)).map(({ verdict }) => verdict)).toEqual(Array(12).fill("pass"));
    expect(server.peak).toBe(3);
  });

  test("`requestsPerMinute` spaces requests out", async () => {
    const server = await provider(() => "Hi.", { requestsPerMinute: 300 });
    const startMs = performance.now();
    await trials(server.model, 5);
    expect(performance.now() - startMs).toBeGreaterThan(795);
  });
});

describe("in a session", () => {
  test("it answers on the wall clock, with no tape", async () => {
    const server = await provider((_, index) => (index === 0 ? { calls: [["work"]] } : "Done."));
    const live = session({ agent: withTool(), model: server.model });
    expect(await live.send("Hello")).toMatchObject([{ text: "Done." }]);
    await live.hangUp();
  });

  test("an interruption withdraws the request", async () => {
    const asked = {};
    const first = new Promise((resolve) => Object.assign(asked, { resolve }));
    const server = await provider((_, index) => (index === 0 ? new Promise(() => asked.resolve()) : "Second."), {
      concurrency: 1,
    });
    const live = session({ agent: withTool(), model: server.model });
    void live.send("One");
    await first;
    expect(await live.send("Two")).toMatchObject([{ text: "Second." }]);
    await live.hangUp();
  });

  test("a provider's refusal ends the conversation, and says why", async () => {
    const server = await provider(() => refusal(404, "No such model"));
    const live = session({ agent: withTool(), model: server.model });
    await live.send("Hello");
    const { events } = await live.done;
    expect(events.find(({ type }) => type === "error").message).toMatch(/HTTP 404: No such model/);
    expect(server.requests).toHaveLength(1);
  });
});

test.for([
  ["gpt-4.1", /needs an AI SDK model/],
  [{ baseURL: "localhost:11434", model: "m" }, /at baseURL: Expected a URL/],
  [{ baseURL: "http://me:secret@localhost/v1", model: "m" }, /not in the URL$/],
  [{ baseURL: "http://localhost/v1", model: "m", temprature: 1 }, /temprature/],
  [{ specificationVersion: "v2", provider: "p", modelId: "m" }, /v3 and v4, and m has v2/],
])("%j is refused", ([given, message]) => {
  expect(() => liveModel(given)).toThrow(message);
});
