/** Writes an answer or an error of Anthropic's Messages API. */
import type { FinishReason } from "../../trace/events.ts";
import type { Json } from "../../trace/json.ts";
import { argumentsAsObject, EVENT_STREAM_CONTENT_TYPE, serverSentEvent } from "../answer-body.ts";
import type { ApiAnswer, ApiTokenCounts, ApiToolCall, ApiUrlAndBody, ProviderApi } from "../api.ts";
import type { JsonObject } from "../request-rules.ts";
import { anthropicModelOf } from "./request.ts";

const STOP_REASONS: Record<FinishReason, string> = {
  stop: "end_turn",
  "tool-calls": "tool_use",
  length: "max_tokens",
  "content-filter": "refusal",
  other: "end_turn",
};

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

export const writeAnthropicError = (status: number, message: string): Json => ({
  type: "error",
  error: { type: ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error"), message },
});

/** Anthropic's `input_tokens` leaves out what was read from the cache and written to it. */
function usageOf(usage: ApiTokenCounts | undefined): Json {
  const { inputTokens = 0, outputTokens = 0, cachedTokens = 0, cacheWriteTokens = 0 } = usage ?? {};
  return {
    input_tokens: inputTokens - cachedTokens - cacheWriteTokens,
    cache_creation_input_tokens: cacheWriteTokens,
    cache_read_input_tokens: cachedTokens,
    output_tokens: outputTokens,
  };
}

const emptyMessageOf = (id: string, call: ApiUrlAndBody): JsonObject => ({
  id,
  type: "message",
  role: "assistant",
  model: anthropicModelOf(call),
  content: [],
  stop_reason: null,
  stop_sequence: null,
  usage: usageOf(undefined),
});

const toolUseOf = (call: ApiToolCall): JsonObject => ({
  type: "tool_use",
  id: call.callId,
  name: call.name,
  input: argumentsAsObject(call.arguments),
  caller: { type: "direct" },
});

export const writeAnthropicAnswer = (
  { id, text, calls, finishReason, usage }: ApiAnswer,
  call: ApiUrlAndBody,
): Json => ({
  ...emptyMessageOf(id, call),
  content: [...(text === "" ? [] : [{ type: "text", text }]), ...calls.map(toolUseOf)],
  stop_reason: STOP_REASONS[finishReason],
  usage: usageOf(usage),
});

export const writeAnthropicStream: ProviderApi["writeStream"] = (id, call) => {
  let [isOpen, isTextOpen] = [false, false];
  function open(): string {
    if (isOpen) return "";
    isOpen = true;
    return serverSentEvent("message_start", { message: emptyMessageOf(id, call) });
  }
  return {
    contentType: EVENT_STREAM_CONTENT_TYPE,
    text(text) {
      let events = open();
      if (text === "") return events;
      if (!isTextOpen)
        events += serverSentEvent("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
      isTextOpen = true;
      return events + serverSentEvent("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
    },
    end({ calls, finishReason, usage }) {
      let events = open();
      let index = 0;
      if (isTextOpen) events += serverSentEvent("content_block_stop", { index: index++ });
      for (const block of calls.map(toolUseOf)) {
        events += serverSentEvent("content_block_start", { index, content_block: { ...block, input: {} } });
        events += serverSentEvent("content_block_delta", {
          index,
          delta: { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
        });
        events += serverSentEvent("content_block_stop", { index: index++ });
      }
      const delta = { stop_reason: STOP_REASONS[finishReason], stop_sequence: null };
      return (
        events +
        serverSentEvent("message_delta", { delta, usage: usageOf(usage) }) +
        serverSentEvent("message_stop", {})
      );
    },
  };
};
