/** Reads a provider's answer in the form of OpenAI's Chat Completions API. */
import { z } from "zod";
import type { FinishReason } from "../../trace/events.ts";
import {
  finishReasonFieldsOf,
  REFUSAL_FINISH_FIELDS,
  SERVER_FAILURE_FINISH_PATTERN,
} from "../../trace/finish-reason.ts";
import type { Json } from "../../trace/json.ts";
import { createStreamEventReader, incompleteStreamError, parseAnswerBody, providerError } from "../answer-body.ts";
import type { ApiAnswer, ApiTokenCounts, ApiToolCall, StreamReader } from "../api.ts";
import { openAiUsageSchema } from "../openai-usage.ts";

const optionalTextSchema = z.string().nullish();
const calledFunctionSchema = z
  .object({ name: optionalTextSchema, arguments: optionalTextSchema, input: optionalTextSchema })
  .nullish();

/** A whole message, or the part that a chunk adds. */
const deltaSchema = z.object({
  // Mistral's reasoning models answer in parts.
  content: z
    .union([
      z.string(),
      z
        .array(z.object({ text: optionalTextSchema }))
        .transform((parts) => parts.map(({ text }) => text ?? "").join("")),
    ])
    .nullish(),
  refusal: optionalTextSchema,
  tool_calls: z
    .array(
      z.object({
        index: z.number().nullish(),
        id: optionalTextSchema,
        function: calledFunctionSchema,
        custom: calledFunctionSchema,
      }),
    )
    .nullish(),
  function_call: calledFunctionSchema,
});

const choiceFields = { index: z.number().nullish(), finish_reason: optionalTextSchema, error: z.unknown().optional() };
const answerSchema = z.object({
  id: optionalTextSchema,
  choices: z.array(z.object({ ...choiceFields, message: deltaSchema })).min(1),
  usage: openAiUsageSchema,
});
const chunkSchema = z.object({
  id: optionalTextSchema,
  choices: z.array(z.object({ ...choiceFields, delta: deltaSchema.nullish() })).nullish(),
  usage: openAiUsageSchema,
});

const FINISH_REASONS_BY_NAME = new Map<string, FinishReason>([
  ["stop", "stop"],
  ["tool_calls", "tool-calls"],
  ["function_call", "tool-calls"],
  ["length", "length"],
  ["content_filter", "content-filter"],
]);

/** Joins the chunks of the first choice. */
class ChatAnswerBuilder {
  #id = "";
  #text = "";
  #usage: ApiTokenCounts | undefined;
  #finishReason: string | undefined;
  #isRefusal = false;
  readonly #calls: ApiToolCall[] = [];
  readonly #callsByIndex = new Map<number, ApiToolCall>();

  add({ id, choices, usage }: z.output<typeof chunkSchema>): { text?: string; hasCall?: boolean } {
    this.#id ||= id ?? "";
    this.#usage = usage ?? this.#usage;
    const { delta, finish_reason, error } = choices?.find(({ index }) => !index) ?? {};
    if (error || SERVER_FAILURE_FINISH_PATTERN.test(finish_reason ?? ""))
      throw providerError(error ?? `Its finish reason is "${finish_reason}".`);
    this.#isRefusal ||= Boolean(delta?.refusal);
    this.#finishReason = finish_reason || this.#finishReason;
    const text = delta?.content || delta?.refusal || "";
    this.#text += text;
    const parts = delta?.function_call ? [{ function: delta.function_call }] : (delta?.tool_calls ?? []);
    for (const part of parts) this.#addCallPart(part);
    return { text: text || undefined, hasCall: parts.length > 0 || undefined };
  }

  #addCallPart(part: NonNullable<z.output<typeof deltaSchema>["tool_calls"]>[number]): void {
    let call = this.#callsByIndex.get(part.index ?? 0);
    // Some providers give every call the index 0, or none.
    if (!call || (part.id && call.callId && part.id !== call.callId)) {
      call = { callId: "", name: "", arguments: "" };
      this.#calls.push(call);
      this.#callsByIndex.set(part.index ?? 0, call);
    }
    const called = part.function ?? part.custom;
    call.callId ||= part.id ?? "";
    call.name ||= called?.name ?? "";
    call.arguments += called?.arguments ?? called?.input ?? "";
  }

  /** Some providers give no finish reason, so `isWhole` says whether the body has come to its proper end. */
  build(isWhole: boolean): ApiAnswer {
    if (this.#finishReason === undefined && !isWhole) throw incompleteStreamError();
    const reason = FINISH_REASONS_BY_NAME.get(this.#finishReason ?? "stop") ?? "other";
    const hasCalls = this.#calls.length > 0;
    // A refusal and a forced tool choice both end with "stop".
    const finish =
      this.#isRefusal && !hasCalls
        ? REFUSAL_FINISH_FIELDS
        : finishReasonFieldsOf(reason === "stop" && hasCalls ? "tool-calls" : reason, this.#finishReason, hasCalls);
    return { id: this.#id, text: this.#text, calls: this.#calls, ...finish, usage: this.#usage };
  }
}

export function readChatAnswer(body: Json): ApiAnswer {
  const { choices, ...rest } = parseAnswerBody(answerSchema, body);
  const builder = new ChatAnswerBuilder();
  builder.add({
    ...rest,
    choices: choices.map(({ message, ...choice }) => ({
      ...choice,
      delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) },
    })),
  });
  return builder.build(true);
}

export function readChatStream(): StreamReader {
  const builder = new ChatAnswerBuilder();
  return createStreamEventReader(
    (event) => builder.add(parseAnswerBody(chunkSchema, event)),
    (hasDoneEvent) => builder.build(hasDoneEvent),
  );
}
