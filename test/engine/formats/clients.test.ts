/** The vendors' own clients, with their accumulating helpers, read what `app()` writes. */
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import { GoogleGenAI } from "@google/genai";
import { Agent, tool as agentsTool, OpenAIProvider, Runner } from "@openai/agents";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { app, call, modelCallsOf, run, scenario, script, scriptedModel } from "offbook";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { provider } from "../../support/live.ts";

const apiKey = "none";
const system = "You track parcels.";
const input = z.object({ id: z.string() });
const parameters = {
  type: "object",
  properties: { id: { type: "string" } },
  required: ["id"],
  additionalProperties: false,
};
const place = z.object({ town: z.string() });
const find = ({ id }) => ({ town: id === "P7" ? "Hull" : "York" });

/** Each gives a function from the caller's words to the model's, or with `json` to its parsed answer. */
const CLIENTS = {
  "openai, Chat Completions"({ baseURL, stream, json, used }) {
    const { completions } = new OpenAI({ baseURL, apiKey }).chat;
    const messages = [{ role: "system", content: system }];
    const tools = [{ type: "function", function: { name: "find", parameters, strict: true } }];
    const body = { model: "gpt-4.1", messages, tools, response_format: json && zodResponseFormat(place, "place") };
    return async (content) => {
      messages.push({ role: "user", content });
      for (;;) {
        const { choices, usage } = await (stream
          ? completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
          : completions.parse(body));
        const [{ message, finish_reason }] = choices;
        used(usage.prompt_tokens, usage.completion_tokens);
        messages.push(message);
        if (finish_reason === "stop") return message.parsed ?? message.content;
        for (const { id, function: called } of message.tool_calls) {
          messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(find(called.parsed_arguments)) });
        }
      }
    };
  },

  "openai, Responses with previous_response_id"({ baseURL, stream, json, used }) {
    const { responses } = new OpenAI({ baseURL, apiKey });
    const tools = [{ type: "function", name: "find", parameters, strict: true }];
    const body = {
      model: "gpt-4.1",
      instructions: system,
      tools,
      text: json && { format: zodTextFormat(place, "place") },
    };
    return async (text) => {
      body.input = text;
      for (;;) {
        const response = await (stream ? responses.stream(body).finalResponse() : responses.parse(body));
        used(response.usage.input_tokens, response.usage.output_tokens);
        body.previous_response_id = response.id;
        body.input = response.output
          .filter(({ type }) => type === "function_call")
          .map(({ call_id, parsed_arguments }) => ({
            type: "function_call_output",
            call_id,
            output: JSON.stringify(find(parsed_arguments)),
          }));
        if (body.input.length === 0) return response.output_parsed ?? response.output_text;
      }
    };
  },

  Anthropic({ baseURL, stream, json, used }) {
    const client = new Anthropic({ baseURL, apiKey }).messages;
    const messages = [];
    const body = {
      model: "claude-sonnet-4-6",
      max_tokens: 100,
      system: [{ type: "text", text: system, cache_control: { type: "ephemeral" } }],
      messages,
      tools: [{ name: "find", input_schema: parameters }],
      output_config: json && { format: zodOutputFormat(place) },
    };
    return async (content) => {
      messages.push({ role: "user", content });
      for (;;) {
        const message = await (stream ? client.stream(body).finalMessage() : client.parse(body));
        used(message.usage.input_tokens, message.usage.output_tokens);
        messages.push({ role: "assistant", content: message.content });
        if (message.stop_reason === "end_turn") return message.parsed_output ?? message.content[0].text;
        const results = message.content
          .filter(({ type }) => type === "tool_use")
          .map(({ id, input }) => ({ type: "tool_result", tool_use_id: id, content: JSON.stringify(find(input)) }));
        messages.push({ role: "user", content: results });
      }
    };
  },

  "Google, a chat whose results have no ids"({ baseURL, stream, json, used }) {
    const declaration = { name: "find", parameters: { type: "OBJECT", properties: { id: { type: "STRING" } } } };
    const chat = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL } }).chats.create({
      model: "gemini-3-flash-preview",
      config: {
        systemInstruction: system,
        tools: [{ functionDeclarations: [declaration] }],
        responseMimeType: json && "application/json",
      },
    });
    return async (message) => {
      for (;;) {
        const chunks = [];
        for await (const chunk of stream ? await chat.sendMessageStream({ message }) : [chat.sendMessage({ message })])
          chunks.push(chunk);
        const { usageMetadata, functionCalls } = chunks.at(-1);
        used(usageMetadata.promptTokenCount, usageMetadata.candidatesTokenCount);
        if (!functionCalls) return (json ? JSON.parse : String)(chunks.map(({ text }) => text).join(""));
        message = functionCalls.map(({ name, args }) => ({ functionResponse: { name, response: find(args) } }));
      }
    };
  },

  "OpenAI Agents, Chat Completions": onAgentsSdk(false),
  "OpenAI Agents, Responses": onAgentsSdk(true),
  "AI SDK, Chat Completions": onAiSdk((options) => createOpenAI(options).chat("gpt-4.1")),
  "AI SDK, Responses with item references": onAiSdk((options) => createOpenAI(options).responses("gpt-4.1")),
  "AI SDK, Anthropic": onAiSdk((options) => createAnthropic(options)("claude-sonnet-4-6")),
  "AI SDK, Google": onAiSdk((options) => createGoogleGenerativeAI(options)("gemini-3-flash-preview")),
};

function onAgentsSdk(useResponses) {
  return ({ baseURL, stream, json, used }) => {
    const runner = new Runner({
      modelProvider: new OpenAIProvider({ baseURL, apiKey, useResponses }),
      tracingDisabled: true,
    });
    const tools = [agentsTool({ name: "find", description: "", parameters: input, execute: find })];
    const agent = new Agent({ name: "app", model: "gpt-4.1", instructions: system, tools, outputType: json && place });
    let history = [];
    return async (content) => {
      const result = await runner.run(agent, [...history, { role: "user", content }], { stream });
      if (stream) for await (const _ of result);
      for (const { usage } of result.rawResponses) used(usage.inputTokens, usage.outputTokens);
      history = result.history;
      return result.finalOutput;
    };
  };
}

function onAiSdk(modelOf) {
  return ({ baseURL, stream, json, used }) => {
    const messages = [];
    return async (content) => {
      messages.push({ role: "user", content });
      const result = await (stream ? streamText : generateText)({
        model: modelOf({ baseURL, apiKey }),
        system,
        messages,
        tools: { find: tool({ inputSchema: input, execute: find }) },
        output: json && Output.object({ schema: place }),
        stopWhen: stepCountIs(3),
        onStepFinish: ({ usage }) => used(usage.inputTokens, usage.outputTokens),
      });
      messages.push(...(await result.response).messages);
      return json ? result.output : result.text;
    };
  };
}

async function converseOn(client, options, steps, caller) {
  const server = await provider(() => "This request was not answered by the script.");
  const [usage, answers] = [[], []];
  const open = () => {
    const answer = client({ ...options, baseURL: server.baseURL, used: (...counts) => usage.push(counts) });
    return async (text) => JSON.stringify(answers[answers.push(await answer(text)) - 1]);
  };
  const model = scriptedModel({ app: steps }, { latencyMs: 100, tokensPerSecond: 50 });
  const result = await run(scenario({ name: "test", agent: app(open), caller: script(caller), model }));
  expect(result.reason).toBe(null);
  return { result, usage, answers, requests: modelCallsOf(result.events) };
}

describe.each(Object.entries(CLIENTS))("%s", (_, client) => {
  test.each([false, true])("has text, parallel calls, history and usage (stream: %s)", async (stream) => {
    const steps = [
      ["One moment.", call("find", { id: "P7" }), call("find", { id: "P8" })],
      "In Hull\nand “York”.",
      "Bye.",
    ];
    const { result, usage, answers, requests } = await converseOn(client, { stream }, steps, ["Where?", "Thanks"]);
    expect(answers).toEqual(steps.slice(1));
    expect(result.toolCalls.map(({ input, output }) => [input.id, output.town])).toEqual([
      ["P7", "Hull"],
      ["P8", "York"],
    ]);
    expect(requests[2].instructions).toBe(system);
    expect(requests[2].toolSpecs).toMatchObject([{ name: "find", parameters: { properties: parameters.properties } }]);
    expect(requests[2].thread.slice().map(({ role, text, calls }) => `${role}: ${calls?.length || text}`)).toEqual([
      "user: Where?",
      "assistant: One moment.",
      "assistant: 2",
      'tool: {"town":"Hull"}',
      'tool: {"town":"York"}',
      `assistant: ${steps[1]}`,
      "user: Thanks",
    ]);
    expect(usage).toEqual(requests.map(({ response }) => [response.usage.inputTokens, response.usage.outputTokens]));
  });

  test.each([false, true])("has structured output (stream: %s)", async (stream) => {
    const { answers } = await converseOn(client, { stream, json: true }, ['{"town": "Hull"}'], ["Where?"]);
    expect(answers).toEqual([{ town: "Hull" }]);
  });
});

test.each([
  [
    "messages.0.role",
    OpenAI.BadRequestError,
    (options) =>
      new OpenAI(options).chat.completions.create({ model: "gpt-4.1", messages: [{ role: "human", content: "Hi" }] }),
  ],
  [
    "temperature",
    OpenAI.BadRequestError,
    (options) => new OpenAI(options).responses.create({ model: "gpt-4.1", input: "Hi", temperature: 3 }),
  ],
  [
    "messages.0.content",
    Anthropic.BadRequestError,
    (options) =>
      new Anthropic(options).messages.create({
        model: "claude-sonnet-4-6",
        max_tokens: 9,
        messages: [{ role: "user", content: "" }],
      }),
  ],
  [
    "generationConfig.topP",
    Error,
    ({ baseURL }) =>
      new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL } }).models.generateContent({
        model: "gemini-2.5-flash",
        contents: "Hi",
        config: { topP: 2 },
      }),
  ],
])("a bad %s is the client's own error, and fails the run though the app hides it", async (field, type, ask) => {
  const { baseURL } = await provider(() => "");
  let error;
  const open = () => async () => {
    error = await ask({ baseURL, apiKey }).catch((thrown) => thrown);
    return "Sorry.";
  };
  const result = await run(
    scenario({ name: "test", agent: app(open), caller: script(["Hi"]), model: scriptedModel(() => "Hello.") }),
  );
  expect(error).toBeInstanceOf(type);
  expect(error).toMatchObject({ status: 400, message: expect.stringContaining(`at ${field}:`) });
  expect([result.verdict, result.reason]).toEqual(["fail", expect.stringContaining(`at ${field}:`)]);
});
