/** Loopback servers that enforce a provider's rule, and refuse in its words. */
import { hash } from "node:crypto";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { llm, voice } from "@livekit/agents";
import { agent, app, liveModel, run, script, tool } from "offbook";
import { livekit } from "offbook/livekit";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { knownWorkaroundsOf } from "../../../simulators/live/workarounds.ts";
import { appProvider } from "../../support/app-provider.ts";
import { ask, chat as chatApp, client } from "../../support/chat-app.ts";
import { dialogue, does, sleep } from "../../support/conversation.ts";
import { chat, provider, runLive } from "../../support/live.ts";
import { project, ROOT } from "../../support/project.ts";
import { refusal } from "../../support/provider.mjs";

const withTool = (work = () => "ok") => agent({ name: "a", instructions: "Help.", tools: { work: does(work) } });
const events = (...all) => ({ body: all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("") });
const deltas = (...all) =>
  events(...all.map((delta) => ({ choices: [{ delta }] })), { choices: [{ delta: {}, finish_reason: "stop" }] });
const WORK_CALL = { id: "c1", type: "function", function: { name: "work", arguments: "{}" } };

function responsesStream(id, ...items) {
  const streamed = items.flatMap(({ text, ...fields }, output_index) => {
    const item = { id: `${fields.type}_${id}`, ...fields };
    return [
      { type: "response.output_item.added", output_index, item },
      ...(text ? [{ type: "response.output_text.delta", item_id: item.id, delta: text }] : []),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  return events(...streamed, {
    type: "response.completed",
    response: { usage: { input_tokens: 9, output_tokens: 9 } },
  });
}

function captureWarnings() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text);
}

describe("reasoning", () => {
  const piece = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const sealed = { type: "reasoning.encrypted", index: 1, data: "x" };
  const signed = { ...WORK_CALL, extra_content: { google: { thought_signature: "s" } } };
  const thinking = [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }];

  test.for([
    ["reasoning_content", [{ reasoning_content: "Hm." }], { reasoning_content: "Hm." }],
    ["reasoning", [{ reasoning: "H" }, { reasoning: "m." }], { reasoning: "Hm." }],
    ["content", [{ content: thinking }], { content: thinking }],
    [
      "reasoning_details",
      [piece({ text: "H" }), piece({ text: "m.", signature: "s" }), { reasoning_details: [sealed] }],
      { reasoning_details: [...piece({ text: "Hm.", signature: "s" }).reasoning_details, sealed] },
    ],
    ["extra_content", [], { tool_calls: [signed] }],
  ])("that came by %s goes back by it, also from a tape", async ([, before, expected]) => {
    const first = deltas(...before, { tool_calls: expected.tool_calls ?? [WORK_CALL] });
    const server = await provider((_, index) => [first, refusal(401, "Expired"), "Done."][index]);
    const [scenario, tapeDir] = [chat(server.model, { agent: withTool() }), project().folder];
    await run(scenario, { tapes: "record", tapeDir });
    expect((await run(scenario, { tapes: "record", tapeDir })).reason).toBeNull();
    const reply = { role: "assistant", content: null, tool_calls: [WORK_CALL], ...expected };
    expect(server.requests.slice(1).map(({ messages }) => messages[2])).toEqual([reply, reply]);
  });

  test("in <think> tags is not spoken, unless an app passes it on", async () => {
    const { model } = await provider(() => deltas({ content: "<think>No ref" }, { content: "und.</think>\nHi." }));
    const results = [await runLive(model), await runLive(model, { agent: app(chatApp("a")) })];
    expect(results.map((result) => dialogue(result).at(-1))).toEqual(["a: Hi.", expect.stringContaining("No refund.")]);
  });

  test("goes back to Claude only after the prompt that it was made for", async () => {
    const signatureAt = ({ system, tools, messages }, at) =>
      hash("sha1", JSON.stringify([system, tools, messages.slice(0, at)]));
    const accepted = [];
    const { baseURL } = await provider((body) => {
      const blocks = body.messages.flatMap(({ content }, at) =>
        content.filter(({ signature }) => signature).map(({ signature }) => signature === signatureAt(body, at)),
      );
      if (blocks.includes(false)) {
        const message = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
        return { status: 400, body: { type: "error", error: { type: "invalid_request_error", message } } };
      }
      accepted.push(blocks.length);
      const block = (index, content_block, delta) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ];
      const signature = signatureAt(body, body.messages.length);
      return events(
        { type: "message_start", message: { usage: { input_tokens: 9 } } },
        ...block(0, { type: "thinking", thinking: "" }, { type: "signature_delta", signature }),
        ...block(1, { type: "text", text: "" }, { type: "text_delta", text: "Hi." }),
        { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 9 } },
        { type: "message_stop" },
      );
    });
    const onEnter = async (ctx) => {
      await ctx.reply();
      await ctx.reply();
      ctx.handoff(withTool());
    };
    const model = liveModel(createAnthropic({ baseURL, apiKey: "none" })("a-deployment"), { maxOutputTokens: 99 });
    const first = agent({ name: "first", instructions: "Greet.", onEnter });
    expect((await runLive(model, { agent: first, caller: script(["One", "Two"]) })).reason).toBeNull();
    // The first agent's thinking ends at the handoff, and the second's own goes back.
    expect(accepted).toEqual([0, 1, 0, 1]);
  });

  test("an item is sent once, though an app that trims its history said its words twice", async () => {
    const server = await provider((_, index) => responsesStream(index, { type: "message", text: "Anything else?" }));
    const trimming = app(() => {
      const messages = [];
      return async (content) => {
        messages.push({ role: "user", content });
        messages.push((await ask("a", messages.slice(-5))).choices[0].message);
        return messages.at(-1).content;
      };
    });
    const model = liveModel(createOpenAI({ baseURL: server.baseURL, apiKey: "none" })("gpt-4.1"));
    await runLive(model, { agent: trimming, caller: script(["1", "2", "3", "4"]) });
    const replies = server.requests[3].input.filter(({ role = "assistant" }) => role === "assistant");
    expect(replies.map(({ id, content }) => id ?? content[0].text)).toEqual(["Anything else?", "message_2"]);
  });
});

describe("a refused request", () => {
  test("moves to the Responses API, with no other key than its own, and its tape replays", async () => {
    vi.stubEnv("OPENAI_API_KEY", "meant-for-another-host");
    onTestFinished(() => vi.unstubAllEnvs());
    const seen = [];
    const server = await provider(({ input }, index, { authorization }, url) => {
      seen.push([url, authorization]);
      if (!input) return refusal(400, "To use function tools, use /v1/responses or set reasoning_effort to 'none'.");
      const call = { type: "function_call", call_id: "c1", name: "work", arguments: "{}", status: "completed" };
      const last = index === 1 ? call : { type: "message", text: "Done." };
      return responsesStream(index, { type: "reasoning", encrypted_content: "sealed" }, last);
    });
    const providerOptions = { openaiCompatible: { reasoning_effort: "low" } };
    const model = liveModel({ baseURL: `${server.baseURL}?v=1`, model: "mine", maxOutputTokens: 50, providerOptions });
    const [scenario, tapeDir] = [chat(model, { agent: withTool() }), project().folder];
    const recorded = await run(scenario, { tapes: "record", tapeDir });

    expect(dialogue(recorded).at(-1)).toBe("a: Done.");
    expect(seen).toEqual(["chat/completions", "responses", "responses"].map((path) => [`/v1/${path}?v=1`, undefined]));
    expect(server.requests[2]).toMatchObject({
      store: false,
      max_output_tokens: 50,
      reasoning: { effort: "low" },
      tools: [{ strict: false }],
      input: [{}, {}, { encrypted_content: "sealed" }, { call_id: "c1" }, { output: "ok" }],
    });
    expect((await run(scenario, { tapeDir })).digest).toBe(recorded.digest);
  });

  const followsTool = ({ messages }) => /tool user/.test(messages.map(({ role }) => role).join(" "));
  test.for([
    ["Use 'max_completion_tokens' instead.", (body) => body.max_tokens, { max_completion_tokens: 50 }],
    ["Unsupported value: 'temperature' does not support 0", (body) => "temperature" in body, { max_tokens: 50 }],
    ["Unexpected role 'user' after role 'tool'", followsTool, { temperature: 0 }],
    ["property 'reasoning_content' is unsupported", (body) => body.messages[2]?.reasoning_content, { temperature: 0 }],
  ])("is changed after: %s", async ([message, isRefused, kept]) => {
    captureWarnings();
    const call = { calls: [["work"]], delta: { reasoning_content: "Hm." } };
    const server = await provider(
      (body) => (isRefused(body) ? { status: 400, body: { message } } : body.messages.length === 2 ? call : "Done."),
      { model: message, maxOutputTokens: 50, temperature: 0, retries: 0 },
    );
    const caller = script(["Hello", { say: "Well?", on: { calls: "work" }, afterMs: 1000 }]);
    const result = await runLive(server.model, { agent: withTool(() => sleep(5000)), caller });
    expect(result.reason).toBeNull();
    expect(server.requests.filter(isRefused)).toHaveLength(1);
    expect(server.requests.at(-1)).toMatchObject(kept);
  });
});

const googleError = (code, ...details) => ({ status: code, body: [{ error: { code, message: "No", details } }] });
test.for([
  [refusal(400, "Use max_completion_tokens"), 2, /failed: HTTP 400: Use max_completion_tokens$/],
  [googleError(400), 1, /HTTP 400: Bad Request: No$/],
  [{ status: 422, body: { detail: [{ msg: "Bad key sk-0123456789" }] } }, 1, /"msg":"Bad key \[redacted]"/],
  [{ status: 429, body: { error: { message: "Pay", code: "insufficient_quota" } } }, 1, /HTTP 429: Pay$/],
  [googleError(429, { violations: [{ quotaId: "RequestsPerDay" }] }, { retryDelay: "0s" }), 1, /HTTP 429/],
  [googleError(429, { retryDelay: "0.001s" }), 5, /failed 5 times.*a wait of 1 s$/],
  [events({ error: { code: 400, message: "Too long" } }), 1, /HTTP 400: the stream broke: Too long$/],
  [events({ error: { type: "invalid_request_error", message: "Too long" } }), 1, /the stream broke: Too long$/],
  [events({ error: { code: 502, message: "Down" } }), 2, /failed 2 times: HTTP 502/],
  [{ text: "Your ord", finish: "insufficient_system_resource" }, 2, /"insufficient_system_resource"$/],
])("the error %j is sent %i requests", async ([answer, count, message]) => {
  const server = await provider(() => answer, { retries: 1 });
  expect(await runLive(server.model)).toMatchObject({ verdict: "error", reason: expect.stringMatching(message) });
  expect(server.requests).toHaveLength(count);
});

test.for([
  ["fp_ollama", 100, /read only 100 of the prompt's 3\d\d or so tokens/],
  ["fp_ollama", 250, /^null$/],
  ["fp_other", 100, /^null$/],
])("%s reports %i tokens for a prompt of 300 words", async ([system_fingerprint, prompt_tokens, reason]) => {
  const choices = [{ delta: { content: "Hi." }, finish_reason: "stop" }];
  const { model } = await provider(() =>
    events({ system_fingerprint, choices, usage: { prompt_tokens, completion_tokens: 2 } }),
  );
  const caller = script(["word ".repeat(300)]);
  expect(`${(await runLive(model, { caller })).reason}`).toMatch(reason);

  const message = { role: "assistant", content: "Hi." };
  const body = { system_fingerprint, choices: [{ message }], usage: { prompt_tokens, completion_tokens: 2 } };
  const { baseURL, play } = await appProvider(() => ({ body }));
  const own = await play(chatApp("a", { openai: client({ baseURL }) }), { tapes: "record", caller });
  expect(`${own.reason}`).toMatch(reason);
});

test.for(["liveModel", "an app"])("a kept-alive connection that was closed costs %s no retry", async (asker) => {
  const used = new Set();
  let closedCount = 0;
  const server = createServer(async (request, response) => {
    const { stream } = await json(request);
    if (used.has(request.socket)) return request.socket.end(() => closedCount++);
    used.add(request.socket);
    response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    response.end(
      stream
        ? deltas({ content: "Hi." }).body
        : JSON.stringify({ choices: [{ message: { role: "assistant", content: "Hi." } }] }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  const keys =
    asker === "an app"
      ? { agent: app(chatApp("a", { openai: client({ baseURL }) })) }
      : { model: liveModel({ baseURL, model: "m", retries: 0 }) };
  expect((await runLive(undefined, { ...keys, caller: script(["1", "2", "3", "4"]) })).reason).toBeNull();
  expect(closedCount).toBeGreaterThan(0);
});

test("LiveKit's tool choice is sent", async () => {
  const server = await provider(() => "Hi.");
  const tools = { work: llm.tool({ description: "Work.", execute: async () => "ok" }) };
  const onStart = (session) => session.generateReply({ toolChoice: "required" });
  await runLive(server.model, { agent: livekit(() => new voice.Agent({ instructions: "Help.", tools }), { onStart }) });
  expect(server.requests.map((body) => body.tool_choice)).toEqual(["required", "auto"]);
});

test("a system message that LiveKit has later in its history is warned of, since it moves", async () => {
  const warnings = captureWarnings();
  const { model } = await provider(() => "Hi.", { model: "moved" });
  const chatCtx = llm.ChatContext.empty();
  const counts = [];
  for (const role of ["user", "system"]) {
    chatCtx.addMessage({ role, content: "Verified." });
    await runLive(model, { agent: livekit(() => new voice.Agent({ instructions: "Help.", chatCtx: chatCtx.copy() })) });
    counts.push(warnings().filter((text) => text.includes("system messages")).length);
  }
  expect(counts).toEqual([0, 1]);
});

test("an app's reasoning effort goes only to its own model, and what is not sent is warned of once", async () => {
  const warnings = captureWarnings();
  const { baseURL, requests } = await provider(() => "Hi.");
  const effortful = app(() => async (content) => {
    const { choices } = await ask("a", [{ role: "user", content }], { model: "o3", reasoning_effort: "low" });
    return choices[0].message.content;
  });
  const other = liveModel(createOpenAI({ baseURL, apiKey: "none" }).chat("o4-mini"), { temperature: 0 });
  for (const model of [liveModel({ baseURL, model: "o3" }), other, other]) await runLive(model, { agent: effortful });
  expect(requests.map((body) => body.reasoning_effort)).toEqual(["low", undefined, undefined]);
  expect(warnings()).toEqual(
    [/o4-mini is not sent .*reasoning_effort/, /temperature is not supported/].map((each) =>
      expect.stringMatching(each),
    ),
  );
});

test("a tool that all hosted providers refuse cannot be given to an agent, and one that some do is warned of", () => {
  const warnings = captureWarnings();
  const define = (name, input) => () =>
    agent({ name: "a", instructions: "", tools: { [name]: tool({ description: "", input, run() {} }) } });
  expect(define("find order")).toThrow('refuse the tool name "find order" of a');
  expect(define("either", z.union([z.object({ a: z.string() }), z.object({})]))).toThrow("is a union");
  for (const name of ["orders.find", "a-b_1"]) define(name)();
  expect(warnings()).toEqual([expect.stringContaining('name "orders.find"')]);
});

test.for([
  ["api.openai.com", "gpt-5.6-terra", "responses-api", "max-completion-tokens"],
  ["api.openai.com", "gpt-4.1", "max-completion-tokens"],
  ["gateway.test", "gpt-5.6-terra", "max-completion-tokens"],
  ["gateway.test", "o3", "max-completion-tokens"],
  ["gateway.test", "Devstral-Small", "assistant-after-tool"],
  ["anthropic", "anthropic/claude-sonnet-5-5", "omit-stale-reasoning"],
  ["anthropic", "anthropic/claude-sonnet-4-6"],
  ["openrouter.ai", "openai/gpt-5"],
  ["orchestral.test", "gpt-oss:20b"],
])("the first request at %s to %s has the changes that it needs", ([account, name, ...needed]) => {
  expect([...knownWorkaroundsOf({ account, name })]).toEqual(needed);
});

test("YAML names a model by its installed package", async () => {
  const keys = [];
  const { baseURL } = await provider((_, index, { authorization }) => {
    keys.push(authorization);
    return responsesStream(index, { type: "message", text: "Hi." });
  });
  const yaml = (name) =>
    `{ name: "${name}", agent: ./a.ts, caller: [Hello], model: { package: "${name}", model: gpt-5, baseURL: "${baseURL}", apiKeyEnv: MY_KEY, temperature: 0 } }`;
  const { folder, offbook } = project({
    "a.ts": 'import { agent } from "offbook"; export default agent({ name: "a", instructions: "Help." });',
    "good.scenario.yaml": yaml("@ai-sdk/openai"),
    "absent.scenario.yaml": yaml("@ai-sdk/absent"),
    "other.scenario.yaml": yaml("yaml"),
  });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const good = await offbook(["run", "good.scenario.yaml", "--live"], { MY_KEY: "key-for-the-test" });
  expect([good.code, keys]).toEqual([0, ["Bearer key-for-the-test"]]);
  expect(good.stderr).toContain("temperature is not supported");
  expect((await offbook(["run", "absent.scenario.yaml"])).stderr).toContain("@ai-sdk/absent is not installed");
  expect((await offbook(["run", "other.scenario.yaml"])).stderr).toContain("yaml is not an AI SDK provider package");
});
