/**
 * A tape holds the model calls of one run, as lines of JSON. Each line is named by a hash of what it stands for, so a
 * prompt or a message is written once however many requests show it, and a tape grows in step with the conversation.
 */
import { z } from "zod";
import type { ModelResponse } from "../../engine/host/model.ts";
import { FINISH_REASONS, type ToolDefinition } from "../../engine/trace/events.ts";
import type { Json } from "../../engine/trace/json.ts";

export const TAPE_VERSION = 1;

/** What a provider said, and how long the attempt that succeeded took. */
export interface TapedResponse extends Omit<ModelResponse, "measured"> {
  latencyMs: number;
}

export interface TapedMessage {
  role: string;
  text?: string;
  /** The tool whose result this is. */
  name?: string;
  calls?: readonly { name: string; input: Json }[];
}

/** `instructions`, `tools` and `messages` are the ids of other lines; the last, that of the newest message. */
export interface TapedRequest {
  agent: string;
  model: string;
  settings?: Json;
  instructions: string;
  tools?: string;
  messages?: string;
}

export interface MessageEntry {
  id: string;
  /** The id of the message before. */
  after?: string;
  message: TapedMessage;
}

export interface CallEntry {
  id: string;
  request: TapedRequest;
  response: TapedResponse;
}

export type TapeEntry =
  { id: string; instructions: string } | { id: string; tools: readonly ToolDefinition[] } | MessageEntry | CallEntry;

const entryIdSchema = z.string();
const jsonValueSchema = z.custom<Json>((value) => value !== undefined);
const nonNegativeNumberSchema = z.number().nonnegative();
const toolCallsSchema = z
  .array(z.object({ name: z.string(), input: jsonValueSchema, native: jsonValueSchema.optional() }))
  .optional();

/** By the key that tells each kind of line from the others. */
export const ENTRY_SCHEMAS: Readonly<Record<string, z.ZodType<TapeEntry>>> = {
  message: z.object({
    id: entryIdSchema,
    after: entryIdSchema.optional(),
    message: z.object({ role: z.string(), text: z.string().optional(), calls: toolCallsSchema }),
  }),
  request: z.object({
    id: entryIdSchema,
    request: z.object({ agent: z.string(), model: z.string(), instructions: entryIdSchema }),
    response: z.object({
      text: z.string().optional(),
      calls: toolCallsSchema,
      latencyMs: nonNegativeNumberSchema,
      firstTokenMs: nonNegativeNumberSchema.optional(),
      parts: z.array(z.tuple([nonNegativeNumberSchema, z.int().positive()])).optional(),
      finishReason: z.enum(FINISH_REASONS).optional(),
      usage: z
        .object({
          inputTokens: nonNegativeNumberSchema,
          cachedTokens: nonNegativeNumberSchema,
          outputTokens: nonNegativeNumberSchema,
          costUsd: nonNegativeNumberSchema.optional(),
          source: z.enum(["reported", "estimated"]),
        })
        .optional(),
    }),
  }),
  instructions: z.object({ id: entryIdSchema, instructions: z.string() }),
  tools: z.object({
    id: entryIdSchema,
    tools: z.array(z.object({ name: z.string(), description: z.string(), parameters: jsonValueSchema })),
  }),
};
