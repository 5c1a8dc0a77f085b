/** What `app()` makes of the bodies that an app sends. */
import { HttpResponse, http } from "msw";
import { app, call, modelCallsOf } from "offbook";
import { describe, expect, test } from "vitest";
import { converse } from "../../support/conversation.ts";
import { provider } from "../../support/live.ts";

const user = { role: "user", content: "Hi" };
const said = { role: "user", parts: [{ text: "Hi" }] };
const APIS = {
  chat: ["/v1/chat/completions", { model: "gpt-4.1", messages: [user] }],
  responses: ["/v1/responses", { model: "gpt-4.1", input: [user] }],
  anthropic: ["/v1/messages", { model: "claude-sonnet-4-6", max_tokens: 99, messages: [user] }],
  gemini: ["/v1beta/models/gemini-3-flash-preview:generateContent", { contents: [said] }],
};

/** Posts each body in turn, over a valid one of that API. A function is given the answer before. */
async function post(api, bodies, { path = APIS[api][0], model = () => "Hello.", ...rest } = {}) {
  const { baseURL } = await provider(() => "This request was not answered by the script.");
  let [status, answer] = [];
  const open = () => async () => {
    for (const fields of [bodies].flat()) {
      const body = JSON.stringify({ ...APIS[api]?.[1], ...(typeof fields === "function" ? fields(answer) : fields) });
      const response = await fetch(new URL(path, baseURL), { method: "POST", body });
      [status, answer] = [response.status, await response.json()];
    }
    return "Done.";
  };
  const result = await converse({ agent: app(open), caller: ["Hi"], model, ...rest });
  return { status, answer, result, request: modelCallsOf(result.events).at(-1) };
}

const object = (rest) => ({ type: "object", properties: { id: { type: "string" } }, ...rest });
const closed = object({ required: ["id"], additionalProperties: false });
const chatTool = (rest) => ({
  tools: [{ type: "function", function: { name: "find", parameters: object(), ...rest } }],
});
const chatCall = (input = "{}") => ({
  role: "assistant",
  tool_calls: [{ id: "c1", type: "function", function: { name: "find", arguments: input } }],
});
const chatResult = { role: "tool", tool_call_id: "c1", content: "ok" };
const responsesTool = { tools: [{ type: "function", name: "find", parameters: object() }] };
const responsesCall = { type: "function_call", call_id: "c1", name: "find", arguments: "{}" };
const responsesResult = { type: "function_call_output", call_id: "c1", output: "ok" };
const anthropicTool = { name: "find", input_schema: object() };
const toolUse = { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "find", input: {} }] };
const toolResult = { type: "tool_result", tool_use_id: "c1", content: "ok" };
const declare = (...functionDeclarations) => ({ tools: [{ functionDeclarations }] });
const functionCall = { functionCall: { name: "find" }, thoughtSignature: "c2ln" };
const functionResponse = {
  role: "user",
  parts: [{ functionResponse: { name: "find", response: { error: "Down." } } }],
};

const REFUSED = {
  chat: [
    ["messages", { messages: [] }],
    ["messages.0.content", { messages: [{ role: "user", content: null }] }],
    ["messages.1.tool_calls", { messages: [user, chatCall(), user] }],
    ["messages.1.tool_calls", { messages: [user, { role: "assistant", content: "Hi", tool_calls: [] }] }],
    ["messages.1.tool_calls.0.function.arguments", { messages: [user, chatCall({}), chatResult] }],
    ["messages.1.tool_call_id", { messages: [user, chatResult] }],
    ["messages.2.content", { messages: [user, chatCall(), { ...chatResult, content: { ok: true } }] }],
    ["tools.0.function", responsesTool],
    ["tools.0.function.name", chatTool({ name: "parcels.find" })],
    ["tools.0.function.parameters", chatTool({ parameters: { type: "string" } })],
    ["tools.0.function.parameters.required", chatTool({ strict: true, parameters: { ...closed, required: [] } })],
    [
      "tools.0.function.parameters.properties.id.items",
      chatTool({ strict: true, parameters: { ...closed, properties: { id: { type: "array", items: object() } } } }),
    ],
    ["tool_choice", { tool_choice: "auto" }],
    ["tool_choice", { ...chatTool(), tool_choice: { type: "function", function: { name: "fnd" } } }],
    ["tool_choice", { ...chatTool(), tool_choice: { type: "function", name: "find" } }],
    ["parallel_tool_calls", { parallel_tool_calls: false }],
    ["stream_options", { stream_options: { include_usage: true } }],
    ["response_format", { response_format: { type: "json_object" } }],
    ["response_format.json_schema.name", { response_format: { type: "json_schema", json_schema: { schema: closed } } }],
  ],
  responses: [
    ["input", { input: [] }],
    ["input.1", { input: [user, responsesCall] }],
    ["input.1.call_id", { input: [user, responsesResult] }],
    ["input.1.role", { input: [user, chatResult] }],
    ["input.0.content.0.type", { input: [{ role: "user", content: [{ type: "text", text: "Hi" }] }] }],
    ["tools.0.name", chatTool()],
    ["tool_choice", { tool_choice: "required" }],
    ["max_tokens", { max_tokens: 99 }],
    ["text.format.schema", { text: { format: { type: "json_schema", name: "a", strict: true, schema: object() } } }],
    ["previous_response_id", [responsesTool, ({ id }) => ({ previous_response_id: id })]],
    ["input.0.call_id", [{}, ({ id }) => ({ previous_response_id: id, input: [responsesResult] })]],
  ],
  anthropic: [
    ["model", { model: undefined }],
    ["max_tokens", { max_tokens: undefined }],
    ["temperature", { temperature: 1.5 }],
    ["top_p", { top_p: -1, model: "claude-sonnet-4-5-20250929" }],
    ["messages.1.role", { messages: [user, chatResult] }],
    ["messages.1.content", { messages: [user, { role: "assistant", content: [] }, user] }],
    [
      "messages.1.content.0",
      { messages: [user, toolUse, { role: "user", content: [{ type: "text", text: "Here" }, toolResult] }] },
    ],
    ["messages.0.content.0.tool_use_id", { messages: [{ role: "user", content: [toolResult] }] }],
    ["tools", { tools: [anthropicTool, anthropicTool] }],
    ["tools.0.input_schema", { tools: [{ name: "find", parameters: object() }] }],
    ["tool_choice", { tools: [anthropicTool], tool_choice: { type: "tool", name: "fnd" } }],
  ],
  gemini: [
    ["contents", { contents: [] }],
    ["contents.0.role", { contents: [{ ...said, role: "human" }] }],
    ["contents.1.parts", { contents: [said, functionResponse] }],
    [
      "contents.2.parts",
      { contents: [said, { role: "model", parts: [functionCall, functionCall] }, functionResponse] },
    ],
    [
      "contents.1.parts",
      { contents: [said, { role: "model", parts: [{ functionCall: { name: "find" } }] }, functionResponse] },
    ],
    ["tools", declare({ name: "find" }, { name: "find" })],
    ["tools.0.functionDeclarations.0.name", declare({ name: "find it" })],
  ],
};

const callsIfOffered = ({ tools }) => (tools.length > 0 ? call("find", { id: "P7" }) : "Hello.");

test.each(Object.entries(REFUSED))(
  "a %s request that its provider refuses gets a 400 that names the field",
  async (api, cases) => {
    for (const [field, bodies] of cases) {
      const { status, answer, result } = await post(api, bodies, { model: callsIfOffered });
      const naming = expect.stringContaining(`at ${field}:`);
      expect([status, answer.error?.message, result.reason]).toEqual([400, naming, naming]);
    }
  },
);

const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };

test.each([
  [
    "another provider's Chat Completions, which has none of OpenAI's rules",
    "chat",
    { ...chatTool({ name: "parcels.find" }), model: "llama3", temperature: 3, messages: [user, chatCall(), user] },
    ["Hi", "", "Hi"],
  ],
  ["an older Claude's top_p of -1", "anthropic", { model: "claude-3-5-sonnet-20240620", top_p: -1 }, ["Hi"]],
  [
    "images, audio and unknown fields",
    "chat",
    {
      future: 1,
      messages: [
        { role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }, { type: "input_audio" }] },
      ],
    },
    ["[image]\n[input_audio]"],
  ],
  [
    "reasoning, hosted tools and an item that only the provider knows",
    "responses",
    {
      tools: [{ type: "web_search" }],
      tool_choice: "required",
      input: [
        user,
        { type: "reasoning", summary: [] },
        { type: "mcp_list_tools" },
        { id: "fc_1" },
        { ...responsesResult, output: [{ type: "input_image", image_url: "data:," }] },
      ],
    },
    ["Hi", "[input_image]"],
  ],
  [
    "a result whose call is in a conversation",
    "responses",
    { conversation: "conv_1", input: [responsesResult] },
    ["ok"],
  ],
  [
    "a result for a call of another type",
    "responses",
    { input: [user, { type: "tool_search_call", call_id: "c1" }, responsesResult] },
    ["Hi", "ok"],
  ],
  [
    "thinking, a failed result and a later system message",
    "anthropic",
    {
      messages: [
        user,
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "Hm." },
            { type: "server_tool_use", id: "s1" },
          ],
        },
        toolUse,
        {
          role: "user",
          content: [{ ...toolResult, is_error: true, content: [{ type: "text", text: "Down." }, image] }, image],
        },
        { role: "system", content: "Be brief." },
      ],
    },
    ["Hi", "", "failed: Down.\n[image]", "[image]"],
  ],
  [
    "snake case, single values for lists, thoughts and a failed result",
    "gemini",
    {
      contents: [
        { parts: { inline_data: { mime_type: "audio/wav", data: "AAAA" } } },
        {
          role: "model",
          parts: [
            { text: "Hm.", thought: true },
            { function_call: { name: "find" }, thought_signature: "c2ln" },
          ],
        },
        functionResponse,
      ],
    },
    ["[audio]", "", "failed: Down."],
  ],
])("accepts %s", async (_, api, body, texts) => {
  const { status, answer, request } = await post(api, body);
  expect([status, answer.error?.message]).toEqual([200, undefined]);
  expect(request.thread.slice().map(({ text, failed }) => (failed ? `failed: ${text}` : text))).toEqual(texts);
});

test.each([
  [
    "the older functions",
    "chat",
    { functions: [{ name: "find", parameters: object() }] },
    ({ choices: [{ message }] }) => ({
      messages: [user, message, { role: "function", name: message.function_call.name, content: "ok" }],
    }),
  ],
  [
    "a namespace",
    "responses",
    { tools: [{ type: "namespace", name: "parcels", description: "", ...responsesTool }] },
    ({ output: [item] }) => ({
      input: [user, item, { ...responsesResult, call_id: item.namespace === "parcels" && item.call_id }],
    }),
  ],
])("calls a tool of %s", async (_, api, ...bodies) => {
  const { result } = await post(api, bodies, { model: callsIfOffered });
  expect([result.reason, result.toolCalls]).toMatchObject([
    null,
    [{ name: "find", input: { id: "P7" }, output: "ok" }],
  ]);
});

describe("a variant replaces the first system message and the model", () => {
  const [own, note] = [
    { type: "text", text: "Own." },
    { type: "text", text: "Note." },
  ];
  const system = [{ role: "developer", content: own.text }, user, { role: "system", content: note.text }];
  const vertex = "/v1/projects/p/locations/l/publishers";

  test.each([
    ["chat", "/openai/deployments/desk/chat/completions?api-version=1", { model: undefined, messages: system }],
    ["responses", "/openai/v1/responses", { input: system }],
    ["responses", undefined, { instructions: own.text, input: system.slice(1) }],
    ["anthropic", undefined, { system: [own, note] }],
    [
      "anthropic",
      `${vertex}/anthropic/models/claude-sonnet-4-6:rawPredict`,
      { model: undefined, system: own.text, messages: system.slice(1) },
    ],
    [
      "gemini",
      `${vertex}/google/models/gemini-2.5-pro:generateContent`,
      { system_instruction: { parts: [own, note] } },
    ],
  ])("%s at %s", async (api, path, body) => {
    const variants = { changed: { instructions: { app: (text) => `${text} New.` }, models: { app: "other-model" } } };
    const seen = [];
    const model = ({ instructions }) => seen.push(instructions) && "Hello.";
    const { answer, request } = await post(api, body, { path, variants, model, options: { variant: "changed" } });
    expect([request.settings.model, answer.model ?? answer.modelVersion]).toEqual(["other-model", "other-model"]);
    expect(seen).toEqual(["Own. New.\n\nNote."]);
  });
});

test("Gemini's stream is one JSON array without alt=sse", async () => {
  const { answer } = await post("gemini", {}, { path: "/v1/models/gemini-2.5-pro:streamGenerateContent" });
  expect(answer.map(({ candidates }) => candidates[0].content.parts[0].text).join("")).toBe("Hello.");
  expect(answer.at(-1).candidates[0].finishReason).toBe("STOP");
});

test.each([
  ["chat", { api_key: "hush", data_sources: [{ parameters: { authentication: { value: "hush" } } }] }],
  [
    "responses",
    {
      tools: [
        { type: "mcp", server_url: "https://mcp.test/hush?key=hush", authorization: "hush", headers: { a: "hush" } },
      ],
    },
  ],
  ["anthropic", { mcp_servers: [{ name: "a", url: "https://me:hush@mcp.test", authorization_token: "hush" }] }],
  ["gemini", { tools: [{ retrieval: { externalApi: { authConfig: { apiKeyConfig: { apiKeyString: "hush" } } } } }] }],
])("the trace has a %s request's settings, but no credential in them", async (api, body) => {
  const { result, request } = await post(api, { ...body, max_new_tokens: 7 });
  expect(request.settings).toMatchObject({ max_new_tokens: 7 });
  expect(JSON.stringify(result.events)).not.toContain("hush");
});

test.each([
  ["/v1/messages", { to: "Ann", text: "Hi", messages: [user] }],
  ["/surveys/7/responses", { model: "Corolla", answers: [5] }],
])("another service's %s is no model", async (path, body) => {
  const handlers = [http.post(`*${path}`, () => HttpResponse.json({ sent: true }))];
  const { answer, request } = await post(undefined, body, { path, http: handlers });
  expect([answer, request]).toEqual([{ sent: true }, undefined]);
});
