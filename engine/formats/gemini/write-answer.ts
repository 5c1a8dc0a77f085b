/** Writes an answer or an error of Gemini's API. */
import type { FinishReason } from "../../trace/events.ts";
import type { Json } from "../../trace/json.ts";
import { argumentsAsObject, EVENT_STREAM_CONTENT_TYPE, serverSentData } from "../answer-body.ts";
import type { ApiAnswer, ApiUrlAndBody, ProviderApi } from "../api.ts";
import type { JsonObject } from "../request-rules.ts";
import { geminiModelOf } from "./request.ts";

const FINISH_REASON_NAMES: Record<FinishReason, string> = {
  stop: "STOP",
  "tool-calls": "STOP",
  length: "MAX_TOKENS",
  "content-filter": "SAFETY",
  other: "OTHER",
};

const ERROR_STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

const THOUGHT_SIGNATURE = Buffer.from("offbook").toString("base64");

export const writeGeminiError = (code: number, message: string): Json => ({
  error: { code, message, status: ERROR_STATUSES[code] ?? (code >= 500 ? "INTERNAL" : "INVALID_ARGUMENT") },
});

function responseOf(id: string, call: ApiUrlAndBody, parts: Json[], finishReason?: string): JsonObject {
  const length = Object(call.body).generationConfig?.candidateCount || 1;
  return {
    candidates: Array.from({ length }, (_, index) => ({ content: { role: "model", parts }, finishReason, index })),
    modelVersion: geminiModelOf(call),
    responseId: id,
  };
}

export function writeGeminiAnswer({ id, text, calls, finishReason, usage }: ApiAnswer, call: ApiUrlAndBody): Json {
  const parts = [
    ...(text !== "" || calls.length === 0 ? [{ text }] : []),
    ...calls.map(({ callId, name, arguments: input }, index) => ({
      functionCall: { id: callId || undefined, name, args: argumentsAsObject(input) },
      thoughtSignature: index === 0 ? THOUGHT_SIGNATURE : undefined,
    })),
  ];
  const { inputTokens = 0, outputTokens = 0, cachedTokens } = usage ?? {};
  return {
    ...responseOf(id, call, parts, FINISH_REASON_NAMES[finishReason]),
    usageMetadata: {
      promptTokenCount: inputTokens,
      cachedContentTokenCount: cachedTokens || undefined,
      candidatesTokenCount: outputTokens,
      totalTokenCount: inputTokens + outputTokens,
    },
  };
}

/** Without `alt=sse`, the chunks are the elements of one JSON array. */
export const writeGeminiStream: ProviderApi["writeStream"] = (id, call) => {
  const isEventStream = call.url.searchParams.get("alt") === "sse" || call.url.searchParams.get("$alt") === "sse";
  let chunks = 0;
  const chunk = (response: Json): string =>
    isEventStream ? serverSentData(response) : `${chunks++ === 0 ? "[" : ",\n"}${JSON.stringify(response)}`;
  return {
    contentType: isEventStream ? EVENT_STREAM_CONTENT_TYPE : "application/json",
    text: (text) => (text === "" ? "" : chunk(responseOf(id, call, [{ text }]))),
    end: (answer) => chunk(writeGeminiAnswer({ ...answer, text: "" }, call)) + (isEventStream ? "" : "]"),
  };
};
