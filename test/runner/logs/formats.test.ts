import { AIMessage, HumanMessage, mapChatMessagesToStoredMessages, ToolMessage } from "@langchain/core/messages";
import { llm } from "@livekit/agents";
import { describe, expect, test } from "vitest";
import { parseLog } from "../../../runner/logs/log.ts";

const read = (log) => parseLog(JSON.stringify(log));

/** A conversation as lines of text, with all that is known of each response. */
const linesOf = ({ opening, turns }) =>
  [{ responses: opening }, ...turns].flatMap(({ text, responses }) => [
    ...(text === undefined ? [] : [`user: ${text}`]),
    ...responses
      .filter(({ text, calls, error }) => text || calls.length > 0 || error)
      .map(({ agent, isFromSubAgent, text, calls, error, handoffs }) =>
        [
          `${isFromSubAgent ? "sub-agent " : ""}${agent ?? "model"}:`,
          text,
          error && `fails with ${error}`,
          ...calls.map(
            (call) => `${call.name}(${JSON.stringify(call.input)}) ${call.failed ? "threw" : "gave"} ${call.result}`,
          ),
          handoffs && `to ${handoffs}`,
        ]
          .filter(Boolean)
          .join(" "),
      ),
  ]);
const onlyConversation = (log) => {
  const { conversations } = read(log);
  expect(conversations).toHaveLength(1);
  return conversations[0];
};

const [ASK, WAIT, RESULT, ANSWER] = ["Is seat 4 free?", "One moment.", "The map is down.", "I cannot tell."];
const input = { seat: 4 };
const args = JSON.stringify(input);
const user = (content) => ({ role: "user", content });
const says = (content) => ({ role: "assistant", content });
const text = (text) => ({ type: "text", text });

const chat = [
  user(ASK),
  { ...says(WAIT), tool_calls: [{ id: "c", type: "function", function: { name: "check", arguments: args } }] },
  { role: "tool", tool_call_id: "c", content: RESULT },
  says(ANSWER),
];
const langChain = [
  new HumanMessage(ASK),
  new AIMessage({
    content: [text(WAIT), { type: "tool_use", id: "c", name: "check", input }],
    tool_calls: [{ id: "c", name: "check", args: input }],
  }),
  new ToolMessage({ content: RESULT, tool_call_id: "c", status: "error" }),
  new AIMessage(ANSWER),
];
const liveKit = new llm.ChatContext([
  llm.ChatMessage.create(user(ASK)),
  llm.ChatMessage.create(says(WAIT)),
  llm.FunctionCall.create({ callId: "c", name: "check", args }),
  llm.FunctionCallOutput.create({ callId: "c", name: "check", output: RESULT, isError: true }),
  llm.ChatMessage.create(says(ANSWER)),
]);
const genAi = (role, ...parts) => ({
  role,
  parts: parts.map((part) => (part.type ? part : { type: "text", content: part })),
});
const genAiCall = genAi("assistant", WAIT, { type: "tool_call", id: "c", name: "check", arguments: input });
const genAiResult = genAi("tool", { type: "tool_call_response", id: "c", response: "It went wrong." });

/** Each span is `[id, parent, attributes, rest]`, and starts a second after the one before. */
const otlp = (...spans) => ({
  resourceSpans: [
    {
      scopeSpans: [
        {
          spans: spans.map(([spanId, parentSpanId, attributes, rest], index) => ({
            traceId: "t",
            spanId,
            parentSpanId,
            startTimeUnixNano: `${1700000000 + index}000000000`,
            endTimeUnixNano: `${1700000000 + index}250000000`,
            attributes: Object.entries(attributes).map(([key, value]) => ({
              key: `gen_ai.${key}`,
              value: { stringValue: typeof value === "string" ? value : JSON.stringify(value) },
            })),
            ...rest,
          })),
        },
      ],
    },
  ],
});
const modelSpan = (sent, ...answer) => ({
  "operation.name": "chat",
  "input.messages": sent,
  "output.messages": answer,
});
const agentSpan = (name) => ({ "operation.name": "invoke_agent", "agent.name": name });
const toolSpan = { "operation.name": "execute_tool", "tool.name": "check", "tool.call.id": "c" };
const failure = (message) => ({ status: { code: 2, message } });
const observation = (type, second, fields) => ({
  id: `o${second}`,
  type,
  startTime: `2026-03-01T10:00:0${second}Z`,
  ...fields,
});
const generation = (second, sent, output, fields) =>
  observation("GENERATION", second, { input: JSON.stringify(sent), output: JSON.stringify(output), ...fields });

test.each([
  [
    "Chat Completions",
    "gave",
    { body: { messages: chat.slice(0, 3) }, response: { body: { choices: [{ message: chat[3] }] } } },
  ],
  [
    "OpenAI Agents",
    "gave",
    [
      user(ASK),
      says([{ type: "output_text", text: WAIT }]),
      { type: "function_call", callId: "c", name: "check", arguments: args },
      { type: "function_call_result", callId: "c", name: "check", output: text(RESULT) },
      says(ANSWER),
    ],
  ],
  ["LiveKit's history", "threw", liveKit.toJSON()],
  [
    "Anthropic",
    "threw",
    {
      request: {
        messages: [
          user(ASK),
          says([text(WAIT), { type: "tool_use", id: "c", name: "check", input }]),
          user([{ type: "tool_result", tool_use_id: "c", content: [text(RESULT)], is_error: true }]),
        ],
      },
      response: { type: "message", ...says([text("I cannot "), { ...text("tell."), citations: [{}] }]) },
    },
  ],
  [
    "Gemini",
    "threw",
    {
      request: {
        contents: [
          { role: "user", parts: [{ text: ASK }] },
          { role: "model", parts: [{ text: WAIT }, { functionCall: { name: "check", args: input } }] },
          { role: "user", parts: [{ functionResponse: { name: "check", response: { error: RESULT } } }] },
        ],
      },
      response: { candidates: [{ content: { role: "model", parts: [{ text: ANSWER }] }, finishReason: "STOP" }] },
    },
  ],
  [
    "the AI SDK's model messages",
    "threw",
    [
      user(ASK),
      says([text(WAIT), { type: "tool-call", toolCallId: "c", toolName: "check", input }]),
      {
        role: "tool",
        content: [
          { type: "tool-result", toolCallId: "c", toolName: "check", output: { type: "error-text", value: RESULT } },
        ],
      },
      says(ANSWER),
    ],
  ],
  [
    "the AI SDK's UI messages",
    "threw",
    [
      { role: "user", parts: [text(ASK)] },
      {
        role: "assistant",
        parts: [
          text(WAIT),
          { type: "tool-check", toolCallId: "c", state: "output-error", input, errorText: RESULT },
          { type: "step-start" },
          text(ANSWER),
        ],
      },
    ],
  ],
  ["LangChain's toJSON", "threw", langChain],
  ["LangChain's stored messages", "threw", mapChatMessagesToStoredMessages(langChain)],
  ["a graph's input and final state", "threw", { inputs: { messages: [user(ASK)] }, outputs: { messages: langChain } }],
  [
    "OpenTelemetry",
    "threw",
    otlp(
      ["1", "", modelSpan([genAi("user", ASK)], genAiCall)],
      ["2", "", toolSpan, failure(RESULT)],
      ["3", "", modelSpan([genAi("user", ASK), genAiCall, genAiResult], genAi("assistant", ANSWER))],
    ),
  ],
  [
    "Langfuse, newest first",
    "threw",
    {
      id: "t",
      observations: [
        generation(3, chat.slice(0, 3), chat[3]),
        observation("TOOL", 2, { name: "check", input, level: "ERROR", statusMessage: RESULT }),
        generation(1, chat.slice(0, 1), chat[1]),
      ],
    },
  ],
])("one conversation in the form of %s", (_, outcome, log) => {
  expect(linesOf(onlyConversation(log))).toEqual([
    `user: ${ASK}`,
    `model: ${WAIT} check(${args}) ${outcome} ${RESULT}`,
    `model: ${ANSWER}`,
  ]);
});

test("a LiveKit report keeps its tasks, its model's errors, its date and its times", () => {
  const at = (seconds, item) => ({ ...item, created_at: 1700000000 + seconds });
  const handoff = (seconds, new_agent_id) => at(seconds, { type: "agent_handoff", new_agent_id });
  const call = (seconds, name) => at(seconds, { type: "function_call", call_id: name, name, arguments: "{}" });
  const output = (seconds, name) =>
    at(seconds, { type: "function_call_output", call_id: name, output: `${name}ed`, is_error: false });
  const items = [
    handoff(0, "desk"),
    at(1, user(["A ticket"])),
    call(3, "book"),
    handoff(3, "seat"),
    at(3, { ...says(["Which seat?"]), metrics: { llm_node_ttft: 0.35 } }),
    at(6, user(["Four"])),
    call(7, "pick"),
    output(7.5, "pick"),
    handoff(8, "desk"),
    output(8, "book"),
    at(8, says(["Done."])),
  ];
  const events = [at(2, { type: "error", error: { type: "llm_error", error: { message: "overloaded" } } })];
  const conversation = onlyConversation({ chat_history: { items }, events });
  expect(linesOf(conversation)).toEqual([
    "user: A ticket",
    "desk: fails with overloaded",
    "desk: book({}) gave booked to seat",
    "seat: Which seat?",
    "user: Four",
    "seat: pick({}) gave picked to desk",
    "desk: Done.",
  ]);
  expect(conversation.startDate).toBe("2023-11-14T22:13:20.000Z");
  expect(conversation.turns[0].responses[2].latencyMs).toBe(350);
  expect(conversation.turns[1].responses[0].calls[0].durationMs).toBe(500);
});

describe("spans", () => {
  const [ask, wait] = [genAi("user", ASK), genAi("assistant", WAIT)];
  test("a retry, a sub-agent, a handoff and the app's own question are none of them a turn", () => {
    const log = otlp(
      ["a", "", agentSpan("desk")],
      ["1", "a", modelSpan([ask]), failure("overloaded")],
      ["2", "a", modelSpan([ask], genAiCall)],
      ["t", "a", toolSpan],
      ["s", "t", agentSpan("mapper")],
      ["3", "s", modelSpan([genAi("user", "Read the map")], genAi("assistant", "Blank."))],
      ["b", "", agentSpan("sales")],
      ["4", "b", modelSpan([ask, genAiCall, genAiResult], genAi("assistant", ANSWER))],
      ["5", "", modelSpan([genAi("system", "Give a title"), genAi("user", "A talk")], genAi("assistant", "Seats"))],
    );
    const conversation = onlyConversation(log);
    expect(linesOf(conversation)).toEqual([
      `user: ${ASK}`,
      "desk: fails with overloaded",
      `desk: ${WAIT} check(${args}) gave It went wrong. to sales`,
      "sub-agent mapper: Blank.",
      `sales: ${ANSWER}`,
      "sub-agent model: Seats",
    ]);
    expect(conversation.turns[0].responses[1].latencyMs).toBe(250);
  });

  test.each([
    ["the whole history", [ask, wait, ask]],
    ["only its new words", [ask]],
  ])("the same words twice are two turns, in a session's traces that each send %s", (_, second) => {
    const trace = (id, at, sent) => ({ id, sessionId: "s", observations: [generation(at, sent, wait)] });
    const turn = [`user: ${ASK}`, `model: ${WAIT}`];
    expect(linesOf(onlyConversation({ data: [trace("y", 2, second), trace("x", 1, [ask])] }))).toEqual([
      ...turn,
      ...turn,
    ]);
  });
});

test("an answer that goes on with the conversation is kept whole", () => {
  const log = { input: [user("One")], output: [says("1"), user("Two"), says("2")] };
  expect(linesOf(onlyConversation(log))).toEqual(["user: One", "model: 1", "user: Two", "model: 2"]);
});

test("what is not talk is counted by name, and a key is blanked", () => {
  const thought = { type: "thinking", thinking: "Hmm" };
  const log = [
    user("My key is sk-live0123456789"),
    { type: "web_search_call" },
    says([thought, thought, text(ANSWER)]),
    chat[2],
  ];
  expect(linesOf(onlyConversation(log))).toEqual(["user: My key is [redacted]", `model: ${ANSWER}`]);
  expect(read(log).skipped).toEqual({ reasoning: 2, "hosted tool": 1, "result without its call": 1, secret: 1 });
});

test.each([
  [{ turns: [], speaker: "x" }, "but found an object with the keys turns, speaker"],
  [[{ role: "user", message: ASK }], "At 0: Expected a message with content"],
  [
    [user([{ type: "sticker" }])],
    'At 0.content.0: Expected a content part of a known type, but found an object of the type "sticker"',
  ],
  [[user(ASK), { ...says(""), toolCalls: [{ name: "check" }] }], "At 1.toolCalls"],
  [[user(ASK), { ...says("[{}]"), finish_reason: "tool_calls" }], "no call of a known format"],
  [[user(ASK), { type: "item_reference", id: "msg_1" }], "only the provider has"],
  [[{ ...user(ASK), response: ANSWER }], "At 0.response"],
  [{ input: [user(ASK)], output: { reply: ANSWER } }, "At output: Expected a message"],
  [{ messages: [user(ASK)], result: says(ANSWER) }, "At result: This holds a model's answer"],
  [otlp(["1", "", { "operation.name": "chat" }]), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"],
  [
    { observations: [generation(1, [user(ASK)], undefined)] },
    "At observations.0: This model call was logged without its answer",
  ],
  [{ observations: [generation(1, `user: ${ASK}`, ANSWER)] }, "logged as one text"],
  [{ id: "t", input: ASK, output: ANSWER, observations: ["o1"] }, "only an observation's id"],
])("what cannot be read is refused with its place: %#", (log, message) => {
  expect(() => read(log)).toThrow(message);
});
