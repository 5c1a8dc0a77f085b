/** Writes an answer of OpenAI's Responses API. */

import type { FinishReason } from "../../trace/events.ts";
import type { HistoryItem } from "../../trace/history-item.ts";
import type { Json } from "../../trace/json.ts";
import { EVENT_STREAM_CONTENT_TYPE, nowInSeconds, serverSentEvent } from "../answer-body.ts";
import type { ApiAnswer, ApiUrlAndBody, ProviderApi } from "../api.ts";
import type { JsonObject } from "../request-rules.ts";
import { responsesModelOf } from "./request.ts";

interface RequestToolDeclaration {
  type: string;
  name?: string;
  tools?: RequestToolDeclaration[];
}

const INCOMPLETE_REASONS: Partial<Record<FinishReason, string>> = {
  length: "max_output_tokens",
  "content-filter": "content_filter",
};

const messageIdOf = (answerId: string): string => `msg_${answerId}`;
const callItemIdOf = (answerId: string, index: number): string => `fc_${answerId}_${index}`;
const statusOf = ({ finishReason }: ApiAnswer): string =>
  finishReason in INCOMPLETE_REASONS ? "incomplete" : "completed";
const textPartOf = (text: string): Json => ({ type: "output_text", text, annotations: [], logprobs: [] });
const hasMessage = ({ text, calls }: ApiAnswer): boolean => text !== "" || calls.length === 0;

export function storedItemsOfResponse(answer: ApiAnswer): Record<string, HistoryItem[]> {
  const said: HistoryItem[] = hasMessage(answer) ? [{ type: "assistant", text: answer.text }] : [];
  const calls = answer.calls.map((call): HistoryItem => ({ type: "call", ...call }));
  return {
    [messageIdOf(answer.id)]: said,
    ...Object.fromEntries(calls.map((call, index) => [callItemIdOf(answer.id, index), [call]])),
    ...answer.itemsById,
  };
}

const messageItemOf = (answerId: string, status: string, content: Json[]): JsonObject => ({
  id: messageIdOf(answerId),
  type: "message",
  status,
  role: "assistant",
  content,
});

function callItemsOf(answer: ApiAnswer, { body }: ApiUrlAndBody): JsonObject[] {
  const tools: RequestToolDeclaration[] = Object(body).tools ?? [];
  return answer.calls.map(({ callId, name, arguments: input }, index) => {
    const isCalled = (tool: RequestToolDeclaration): boolean => tool.name === name && !tool.tools;
    const namespace = tools.some(isCalled) ? undefined : tools.find((tool) => tool.tools?.some(isCalled));
    const item = {
      id: callItemIdOf(answer.id, index),
      status: "completed",
      call_id: callId,
      name,
      namespace: namespace?.name,
    };
    return (namespace?.tools ?? tools).find(isCalled)?.type === "custom"
      ? { ...item, type: "custom_tool_call", input }
      : { ...item, type: "function_call", arguments: input };
  });
}

/** A response repeats its request's settings. */
function pendingResponseOf(id: string, call: ApiUrlAndBody): JsonObject {
  const sent = call.body as JsonObject;
  return {
    id,
    object: "response",
    created_at: nowInSeconds(),
    status: "in_progress",
    error: null,
    incomplete_details: null,
    model: responsesModelOf(call),
    output: [],
    usage: null,
    instructions: sent.instructions ?? null,
    previous_response_id: sent.previous_response_id ?? null,
    conversation: typeof sent.conversation === "string" ? { id: sent.conversation } : sent.conversation,
    max_output_tokens: sent.max_output_tokens ?? null,
    metadata: sent.metadata ?? {},
    parallel_tool_calls: sent.parallel_tool_calls ?? true,
    store: sent.store ?? true,
    temperature: sent.temperature ?? 1,
    top_p: sent.top_p ?? 1,
    text: { format: { type: "text" }, ...Object(sent.text) },
    tool_choice: sent.tool_choice ?? "auto",
    tools: sent.tools ?? [],
  };
}

function finishedResponseOf(pending: JsonObject, answer: ApiAnswer, output: JsonObject[]): JsonObject {
  const { inputTokens = 0, outputTokens = 0, cachedTokens = 0, cacheWriteTokens = 0 } = answer.usage ?? {};
  const reason = INCOMPLETE_REASONS[answer.finishReason];
  return {
    ...pending,
    status: statusOf(answer),
    incomplete_details: reason ? { reason } : null,
    output,
    usage: {
      input_tokens: inputTokens,
      input_tokens_details: { cached_tokens: cachedTokens, cache_write_tokens: cacheWriteTokens },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: inputTokens + outputTokens,
    },
  };
}

const outputOf = (answer: ApiAnswer, call: ApiUrlAndBody): JsonObject[] => [
  ...(hasMessage(answer) ? [messageItemOf(answer.id, statusOf(answer), [textPartOf(answer.text)])] : []),
  ...callItemsOf(answer, call),
];

export const writeResponsesAnswer = (answer: ApiAnswer, call: ApiUrlAndBody): Json =>
  finishedResponseOf(pendingResponseOf(answer.id, call), answer, outputOf(answer, call));

export const writeResponsesStream: ProviderApi["writeStream"] = (id, call) => {
  const response = pendingResponseOf(id, call);
  const textPlace = { item_id: messageIdOf(id), output_index: 0, content_index: 0 };
  let [sequenceNumber, isMessageOpen] = [0, false];
  const event = (type: string, fields: JsonObject): string =>
    serverSentEvent(`response.${type}`, { ...fields, sequence_number: sequenceNumber++ });
  const open = (): string =>
    sequenceNumber > 0 ? "" : event("created", { response }) + event("in_progress", { response });

  function openMessage(): string {
    if (isMessageOpen) return "";
    isMessageOpen = true;
    return (
      event("output_item.added", { output_index: 0, item: messageItemOf(id, "in_progress", []) }) +
      event("content_part.added", { ...textPlace, part: textPartOf("") })
    );
  }

  const closeMessage = (text: string): string =>
    openMessage() +
    event("output_text.done", { ...textPlace, text, logprobs: [] }) +
    event("content_part.done", { ...textPlace, part: textPartOf(text) });

  function writeCall(item: JsonObject, output_index: number): string {
    const field = item.type === "function_call" ? "arguments" : "input";
    const place = { item_id: item.id, output_index };
    return (
      event("output_item.added", { output_index, item: { ...item, status: "in_progress", [field]: "" } }) +
      event(`${item.type}_${field}.delta`, { ...place, delta: item[field] }) +
      event(`${item.type}_${field}.done`, { ...place, name: item.name, [field]: item[field] })
    );
  }

  return {
    contentType: EVENT_STREAM_CONTENT_TYPE,
    text: (delta) =>
      open() + (delta === "" ? "" : openMessage() + event("output_text.delta", { ...textPlace, delta, logprobs: [] })),
    end(answer) {
      const output = outputOf(answer, call);
      let events = open();
      for (const [output_index, item] of output.entries()) {
        events += item.type === "message" ? closeMessage(answer.text) : writeCall(item, output_index);
        events += event("output_item.done", { output_index, item });
      }
      return events + event(statusOf(answer), { response: finishedResponseOf(response, answer, output) });
    },
  };
};
