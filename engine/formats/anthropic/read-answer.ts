/** Reads a provider's answer in the form of Anthropic's Messages API. */
import { z } from "zod";
import type { FinishReason } from "../../trace/events.ts";
import { finishReasonFieldsOf } from "../../trace/finish-reason.ts";
import { type Json, jsonValueToText } from "../../trace/json.ts";
import { createStreamEventReader, incompleteStreamError, parseAnswerBody } from "../answer-body.ts";
import type { ApiAnswer, StreamReader } from "../api.ts";
import { anyJsonSchema } from "../request-rules.ts";

const countSchema = z.number().nullish();
const usageSchema = z.object({
  input_tokens: countSchema,
  cache_creation_input_tokens: countSchema,
  cache_read_input_tokens: countSchema,
  output_tokens: countSchema,
});

const blockSchema = z.object({
  type: z.string(),
  text: z.string().nullish(),
  id: z.string().nullish(),
  name: z.string().nullish(),
  input: anyJsonSchema,
});

const messageSchema = z.object({
  id: z.string(),
  content: z.array(blockSchema),
  stop_reason: z.string().nullish(),
  usage: usageSchema.nullish(),
});

const eventSchema = z.object({
  type: z.string(),
  message: messageSchema.optional(),
  index: z.number().optional(),
  content_block: blockSchema.optional(),
  delta: z
    .object({ text: z.string().nullish(), partial_json: z.string().nullish(), stop_reason: z.string().nullish() })
    .optional(),
  usage: usageSchema.nullish(),
});

type Block = z.output<typeof blockSchema> & { streamedInput?: string };
type Message = Omit<z.output<typeof messageSchema>, "content"> & { content: Block[] };

const FINISH_REASONS_BY_NAME = new Map<unknown, FinishReason>([
  ["end_turn", "stop"],
  ["stop_sequence", "stop"],
  ["tool_use", "tool-calls"],
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "content-filter"],
]);

function answerOf({ id, content, stop_reason, usage }: Message): ApiAnswer {
  const [cachedTokens, cacheWriteTokens] = [
    usage?.cache_read_input_tokens ?? 0,
    usage?.cache_creation_input_tokens ?? 0,
  ];
  return {
    id,
    text: content.map(({ type, text }) => (type === "text" && text) || "").join(""),
    calls: content
      .filter(({ type }) => type === "tool_use")
      .map((block) => ({
        callId: block.id ?? "",
        name: block.name ?? "",
        arguments: block.streamedInput || jsonValueToText(block.input ?? {}),
      })),
    ...finishReasonFieldsOf(
      FINISH_REASONS_BY_NAME.get(stop_reason) ?? "other",
      stop_reason ?? undefined,
      content.some(({ type }) => type === "tool_use"),
    ),
    usage: usage
      ? {
          inputTokens: (usage.input_tokens ?? 0) + cachedTokens + cacheWriteTokens,
          cachedTokens: cachedTokens || undefined,
          cacheWriteTokens: cacheWriteTokens || undefined,
          outputTokens: usage.output_tokens ?? 0,
        }
      : undefined,
  };
}

export const readAnthropicAnswer = (body: Json): ApiAnswer => answerOf(parseAnswerBody(messageSchema, body));

export function readAnthropicStream(): StreamReader {
  let message: Message = { id: "", content: [] };
  const blocksByIndex = new Map<number | undefined, Block>();
  return createStreamEventReader(
    (data) => {
      const { type, index, content_block, delta, ...event } = parseAnswerBody(eventSchema, data);
      if (event.message) message = event.message;
      if (content_block) {
        blocksByIndex.set(index, content_block);
        message.content.push(content_block);
        return { text: content_block.text || undefined, hasCall: content_block.type === "tool_use" || undefined };
      }
      if (type === "message_delta") {
        const counts = Object.entries(event.usage ?? {}).filter(([, count]) => count != null);
        message.usage = { ...message.usage, ...Object.fromEntries(counts) };
        message.stop_reason = delta?.stop_reason ?? message.stop_reason;
      }
      const block = type === "content_block_delta" ? blocksByIndex.get(index) : undefined;
      if (block && delta?.partial_json) block.streamedInput = (block.streamedInput ?? "") + delta.partial_json;
      if (!block || !delta?.text) return {};
      block.text = (block.text ?? "") + delta.text;
      return { text: delta.text };
    },
    () => {
      if (!message.stop_reason) throw incompleteStreamError();
      return answerOf(message);
    },
  );
}
