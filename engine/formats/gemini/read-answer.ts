/** Reads an answer of Gemini's API. */
import { z } from "zod";
import type { FinishReason } from "../../trace/events.ts";
import { finishReasonFieldsOf } from "../../trace/finish-reason.ts";
import type { Json } from "../../trace/json.ts";
import { createStreamEventReader, incompleteStreamError, parseAnswerBody } from "../answer-body.ts";
import type { ApiAnswer, ApiTokenCounts, ApiToolCall, StreamReader } from "../api.ts";
import { anyJsonSchema } from "../request-rules.ts";

const countSchema = z.number().default(0);

const partSchema = z.object({
  text: z.string().optional(),
  thought: z.boolean().optional(),
  functionCall: z.object({ id: z.string().default(""), name: z.string().optional(), args: anyJsonSchema }).optional(),
});

const responseSchema = z.object({
  responseId: z.string().default(""),
  candidates: z
    .array(
      z.object({
        index: countSchema,
        content: z.object({ parts: z.array(partSchema).optional() }).optional(),
        finishReason: z.string().optional(),
      }),
    )
    .optional(),
  promptFeedback: z.object({ blockReason: z.string().optional() }).optional(),
  usageMetadata: z
    .object({
      promptTokenCount: countSchema,
      toolUsePromptTokenCount: countSchema,
      cachedContentTokenCount: countSchema,
      candidatesTokenCount: countSchema,
      thoughtsTokenCount: countSchema,
    })
    .transform(
      (usage): ApiTokenCounts => ({
        inputTokens: usage.promptTokenCount + usage.toolUsePromptTokenCount,
        cachedTokens: usage.cachedContentTokenCount || undefined,
        outputTokens: usage.candidatesTokenCount + usage.thoughtsTokenCount,
      }),
    )
    .optional(),
});

const CONTENT_FILTER_REASON_PATTERN = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR/;

function finishReasonOf(name: string, hasCalls: boolean): FinishReason {
  if (name === "STOP") return hasCalls ? "tool-calls" : "stop";
  if (name === "MAX_TOKENS") return "length";
  return CONTENT_FILTER_REASON_PATTERN.test(name) ? "content-filter" : "other";
}

/** Joins the chunks of the first candidate. A whole answer is one chunk. */
class GeminiAnswerBuilder {
  #id = "";
  #text = "";
  #usage: ApiTokenCounts | undefined;
  #finishReason: string | undefined;
  readonly #calls: ApiToolCall[] = [];

  add(chunk: unknown): { text?: string; hasCall?: boolean } {
    const { responseId, candidates, promptFeedback, usageMetadata } = parseAnswerBody(responseSchema, chunk);
    const { content, finishReason } = candidates?.find(({ index }) => index === 0) ?? {};
    const parts = content?.parts ?? [];
    const text = parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join("");
    this.#id ||= responseId;
    this.#text += text;
    this.#usage = usageMetadata ?? this.#usage;
    this.#finishReason = promptFeedback?.blockReason ? "SAFETY" : (finishReason ?? this.#finishReason);
    for (const { functionCall: call } of parts) {
      if (call?.name)
        this.#calls.push({ callId: call.id, name: call.name, arguments: JSON.stringify(call.args ?? {}) });
    }
    return { text: text || undefined, hasCall: parts.some(({ functionCall }) => functionCall) || undefined };
  }

  build(): ApiAnswer {
    if (this.#finishReason === undefined) throw incompleteStreamError();
    const hasCalls = this.#calls.length > 0;
    const finish = finishReasonFieldsOf(finishReasonOf(this.#finishReason, hasCalls), this.#finishReason, hasCalls);
    return { id: this.#id, text: this.#text, calls: this.#calls, ...finish, usage: this.#usage };
  }
}

/** A list is the whole of a stream that was not asked for as server-sent events. */
export function readGeminiAnswer(body: Json): ApiAnswer {
  const builder = new GeminiAnswerBuilder();
  for (const chunk of Array.isArray(body) ? body : [body]) builder.add(chunk);
  return builder.build();
}

export function readGeminiStream(): StreamReader {
  const builder = new GeminiAnswerBuilder();
  return createStreamEventReader(
    (event) => builder.add(event),
    () => builder.build(),
  );
}
