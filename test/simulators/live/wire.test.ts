/** Traffic recorded from real providers, played through their real client packages. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { agent, liveModel, run, script, tool } from "offbook";
import { expect, test } from "vitest";
import { z } from "zod";
import { does } from "../../support/conversation.ts";
import { chat, provider, responsesOf, runLive } from "../../support/live.ts";
import { needsData } from "../../support/needs.ts";
import { project } from "../../support/project.ts";

const apiKey = "not-a-real-key";
const CLIENTS = {
  anthropic: (baseURL, id) => liveModel(createAnthropic({ baseURL, apiKey })(id)),
  "openai chat": (baseURL, id) => liveModel(createOpenAI({ baseURL, apiKey }).chat(id)),
  "openai responses": (baseURL, id) => liveModel(createOpenAI({ baseURL, apiKey }).responses(id)),
  compatible: (baseURL, model) => liveModel({ baseURL, model, apiKey, retries: 2 }),
};
const CHAT = ["openai chat", "compatible"];
const starting = (words) => expect.stringMatching(new RegExp(`^${words}`));

/** Each response is [text, calls, input tokens, output tokens]. */
const STREAMS = {
  "anthropic-stream-thinking": [["anthropic"], [starting("Here are the basic steps[^]* streets\\.$"), {}, 43, 282]],
  "anthropic-stream-tool": [
    ["anthropic"],
    [
      starting("Let me search.*for you\\.$"),
      { get_exchange_rate: { from_currency: "USD", to_currency: "EUR" } },
      1591,
      175,
    ],
    [starting("The current exchange rate.*the day\\.$"), {}, 1007, 59],
  ],
  "openai-chat-stream-parallel": [
    CHAT,
    [undefined, { get_country: {}, get_product_name: {} }, 364, 40],
    [undefined, { get_weather: { city: "Mexico City" } }, 423, 15],
    [undefined, { final_result: { answers: expect.objectContaining({ length: 3 }) } }, 448, 49],
  ],
  "openai-chat-stream-tool": [
    CHAT,
    [undefined, { get_capital: { country: "UK" } }, 53, 15],
    ["The capital of the UK is London.", {}, 78, 9],
  ],
  "openai-responses-stream-tool": [
    ["openai responses"],
    [undefined, { get_capital: { country: "France" } }, 255, 16],
    ["The capital of France is Paris.", {}, 278, 9],
  ],
};
const ERRORS = {
  "anthropic-400": [["anthropic"], /failed: HTTP 400: This model does not support effort level 'xhigh'/],
  "openai-chat-404": [CHAT, /failed: HTTP 404: The model `gpt-5.2-proo` does not exist/],
  "openrouter-429": [["compatible"], /failed 3 times: HTTP 429: Provider returned error: .* rate-limited upstream/],
};

const anything = tool({ description: "A tool.", input: z.looseObject({}), run: () => "ok" });
const tools = {
  ...Object.fromEntries(
    ["get_exchange_rate", "get_country", "get_product_name", "get_weather", "get_capital"].map((name) => [
      name,
      anything,
    ]),
  ),
  final_result: does((ctx) => ctx.end()),
};

async function play(context, file, client) {
  const exchanges = JSON.parse(readFileSync(join(needsData(context, "WIRE_FIXTURES"), `${file}.json`), "utf8"));
  const server = await provider((_, index) => exchanges[index % exchanges.length]);
  return { server, exchanges, model: CLIENTS[client](server.baseURL, exchanges[0].request.model) };
}

test("every recorded file is covered here", (context) => {
  const files = readdirSync(needsData(context, "WIRE_FIXTURES")).filter((name) => name.endsWith(".json"));
  expect(files.sort()).toEqual(
    Object.keys({ ...STREAMS, ...ERRORS })
      .map((name) => `${name}.json`)
      .sort(),
  );
});

for (const [file, [clients, ...expected]] of Object.entries(STREAMS)) {
  test.for(clients)(`${file} gives its text, calls and usage through %s, and replays`, async (client, context) => {
    const { server, model } = await play(context, file, client);
    const scenario = chat(model, { agent: agent({ name: "a", instructions: "Help.", tools }) });
    const tapeDir = project().folder;
    const recorded = await run(scenario, { tapes: "record", tapeDir });
    server.stop();

    expect(recorded.reason).toBeNull();
    const seen = responsesOf(recorded).map(({ text, calls = [], usage }) => [
      text,
      Object.fromEntries(calls.map(({ name, input }) => [name, input])),
      usage.inputTokens,
      usage.outputTokens,
    ]);
    expect(seen).toEqual(expected);
    for (const { usage } of responsesOf(recorded))
      expect(usage).toMatchObject({ source: "reported", costUsd: expect.any(Number) });
    expect((await run(scenario, { tapeDir })).digest).toBe(recorded.digest);
  });
}

for (const [file, [clients, message]] of Object.entries(ERRORS)) {
  test.for(clients)(`${file} is an error in the provider's words through %s`, async (client, context) => {
    const { server, model, exchanges } = await play(context, file, client);
    expect(await runLive(model)).toMatchObject({ verdict: "error", reason: expect.stringMatching(message) });
    expect(server.requests).toHaveLength(exchanges.length);
  });
}

test("signed thinking goes back after a handoff, to a provider that takes it", async (context) => {
  const { server, model, exchanges } = await play(context, "anthropic-stream-thinking", "anthropic");
  const second = agent({ name: "second", instructions: "Take over." });
  const onEnter = async (ctx) => {
    await ctx.reply();
    ctx.handoff(second);
  };
  await runLive(model, { agent: agent({ name: "first", instructions: "Greet.", onEnter }) });

  const { system, messages } = server.requests.at(-1);
  const signature = /"signature_delta","signature":"([^"]+)"/.exec(exchanges[0].body)[1];
  expect(system).toMatchObject([{ text: "Take over." }]);
  expect(messages[1].content).toMatchObject([{ type: "thinking", signature }, { type: "text" }]);
});

test("a tool that the provider ran itself goes back in the order that it was sent", async (context) => {
  const { server, model, exchanges } = await play(context, "anthropic-stream-tool", "anthropic");
  const result = await runLive(model, {
    agent: agent({ name: "a", instructions: "", tools }),
    caller: script(["Rate?"]),
  });

  const shape = ({ messages }) =>
    messages.flatMap(({ content }) => content.map((part) => [part.type, part.id ?? part.tool_use_id]));
  expect(result.toolCalls.map(({ name }) => name)).toEqual(["get_exchange_rate"]);
  expect(shape(server.requests[1])).toEqual(shape(exchanges[1].request));
});
