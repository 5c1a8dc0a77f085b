/** Writes an answer of OpenAI's Chat Completions API. */
import type { FinishReason } from "../../trace/events.ts";
import type { Json } from "../../trace/json.ts";
import { EVENT_STREAM_CONTENT_TYPE, nowInSeconds, serverSentData } from "../answer-body.ts";
import type { ApiAnswer, ApiToolCall, ApiUrlAndBody, ProviderApi } from "../api.ts";
import type { JsonObject } from "../request-rules.ts";
import { chatModelOf } from "./request.ts";

/** The fields of a valid request that decide the form of its answer. */
interface AnswerShapingFields {
  n?: number | null;
  tools?: { custom?: { name: string } }[] | null;
  functions?: Json;
  stream_options?: { include_usage?: boolean } | null;
}

const FINISH_REASON_NAMES: Record<FinishReason, string> = {
  stop: "stop",
  "tool-calls": "tool_calls",
  length: "length",
  "content-filter": "content_filter",
  other: "stop",
};

const usesLegacyFunctions = ({ functions, tools }: AnswerShapingFields): boolean => functions != null && !tools;

const finishReasonOf = ({ finishReason }: ApiAnswer, options: AnswerShapingFields): string =>
  finishReason === "tool-calls" && usesLegacyFunctions(options) ? "function_call" : FINISH_REASON_NAMES[finishReason];

const choicesOf = ({ n }: AnswerShapingFields, choice: JsonObject): Json[] =>
  Array.from({ length: n ?? 1 }, (_, index) => ({ index, ...choice, logprobs: null }));

function toolCallOf({ callId: id, name, arguments: input }: ApiToolCall, { tools }: AnswerShapingFields): JsonObject {
  if (tools?.some(({ custom }) => custom?.name === name)) return { id, type: "custom", custom: { name, input } };
  return { id, type: "function", function: { name, arguments: input } };
}

function callFieldsOf(
  { calls }: ApiAnswer,
  options: AnswerShapingFields,
): { function_call?: Json; tool_calls?: JsonObject[] } {
  const [first] = calls;
  if (!first) return {};
  if (usesLegacyFunctions(options)) return { function_call: { name: first.name, arguments: first.arguments } };
  return { tool_calls: calls.map((call) => toolCallOf(call, options)) };
}

function usageOf({ usage }: ApiAnswer): Json {
  const { inputTokens = 0, outputTokens = 0, cachedTokens = 0 } = usage ?? {};
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
    completion_tokens_details: { reasoning_tokens: 0 },
  };
}

export function writeChatAnswer(answer: ApiAnswer, call: ApiUrlAndBody): Json {
  const options = call.body as AnswerShapingFields;
  const content = answer.text === "" && answer.calls.length > 0 ? null : answer.text;
  return {
    id: answer.id,
    object: "chat.completion",
    created: nowInSeconds(),
    model: chatModelOf(call),
    choices: choicesOf(options, {
      message: { role: "assistant", content, ...callFieldsOf(answer, options), refusal: null },
      finish_reason: finishReasonOf(answer, options),
    }),
    usage: usageOf(answer),
  };
}

export const writeChatStream: ProviderApi["writeStream"] = (id, call) => {
  const options = call.body as AnswerShapingFields;
  const includesUsage = options.stream_options?.include_usage === true;
  const envelope = { id, object: "chat.completion.chunk", created: nowInSeconds(), model: chatModelOf(call) };
  const chunk = (delta: JsonObject, finish_reason: string | null = null): string =>
    choicesOf(options, { delta, finish_reason })
      .map((choice) => serverSentData({ ...envelope, choices: [choice], usage: includesUsage ? null : undefined }))
      .join("");
  let isOpen = false;
  const open = (content: string | null): string => {
    if (isOpen) return "";
    isOpen = true;
    return chunk({ role: "assistant", content, refusal: null });
  };
  return {
    contentType: EVENT_STREAM_CONTENT_TYPE,
    text: (delta) => open("") + (delta === "" ? "" : chunk({ content: delta })),
    end(answer) {
      const { function_call, tool_calls = [] } = callFieldsOf(answer, options);
      return [
        open(answer.calls.length > 0 ? null : ""),
        function_call ? chunk({ function_call }) : "",
        ...tool_calls.map((toolCall, index) => chunk({ tool_calls: [{ index, ...toolCall }] })),
        chunk({}, finishReasonOf(answer, options)),
        includesUsage ? serverSentData({ ...envelope, choices: [], usage: usageOf(answer) }) : "",
        "data: [DONE]\n\n",
      ].join("");
    },
  };
};
