/**
 * A tape holds the model calls of one run, as lines of JSON. Each line is named by a hash of what it stands for, so a
 * prompt or a message is written once however many requests show it, and a tape grows in step with the conversation.
 */
import { z } from "zod";
import type { TimedModelResponse } from "../../engine/adapters/app/provider-answer.ts";
import { FINISH_REASONS, type ModelSettings, type ToolDefinition } from "../../engine/trace/events.ts";
import type { Json } from "../../engine/trace/json.ts";

export const TAPE_VERSION = 2;
/** Format 2 only adds to format 1. */
export const READABLE_TAPE_VERSIONS: readonly unknown[] = [1, TAPE_VERSION];

/** What a provider said, and how long the attempt that succeeded took. */
export type TapedResponse = TimedModelResponse;

export interface TapedMessage {
  role: string;
  text?: string;
  /** The tool whose result this is. */
  name?: string;
  calls?: readonly { name: string; input: Json }[];
}

/** `instructions`, `tools`, `appSettings` and `messages` are the ids of other lines; the last, that of the newest message. */
export interface TapedRequest {
  agent: string;
  model: string;
  /** A live model's own. */
  settings?: Json;
  instructions?: string;
  tools?: string;
  messages?: string;
  /** Set when an app asked over HTTP. */
  appSettings?: string;
  /** Set when it went to the app's own provider: the name of a model's API, or a method and a path. */
  api?: string;
  /** The hash of the body, which covers what the lines leave out. */
  body?: string;
}

/** The ids of the lines that `request` refers to. */
export const referencesOf = ({ instructions, tools, appSettings, messages }: TapedRequest): (string | undefined)[] => [
  instructions,
  tools,
  appSettings,
  messages,
];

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
  /** A hash of where the request went and how it is priced. Another variant reuses the answer only if its own is equal. */
  destination?: string;
}

export type TapeEntry =
  | { id: string; instructions: string }
  | { id: string; tools: readonly ToolDefinition[] }
  | { id: string; appSettings: ModelSettings }
  | MessageEntry
  | CallEntry;

const entryIdSchema = z.string();
const jsonValueSchema = z.custom<Json>((value) => value !== undefined);
const nonNegativeNumberSchema = z.number().nonnegative();
const toolCallsSchema = z
  .array(z.object({ name: z.string(), input: jsonValueSchema, native: jsonValueSchema.optional() }))
  .optional();

/** By the key that tells each kind of line from the others. A field that they do not know is kept, and ignored. */
export const ENTRY_SCHEMAS: Readonly<Record<string, z.ZodType<TapeEntry>>> = {
  message: z.object({
    id: entryIdSchema,
    after: entryIdSchema.optional(),
    message: z.object({ role: z.string(), text: z.string().optional(), calls: toolCallsSchema }),
  }),
  request: z.object({
    id: entryIdSchema,
    request: z.object({ agent: z.string(), model: z.string(), instructions: entryIdSchema.optional() }),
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
      error: z.string().optional(),
      http: z
        .object({
          status: z.int().min(200).max(599),
          headers: z.record(z.string(), z.string()),
          chunks: z.array(z.tuple([nonNegativeNumberSchema, z.string()])).min(1),
        })
        .optional(),
    }),
  }),
  instructions: z.object({ id: entryIdSchema, instructions: z.string() }),
  tools: z.object({
    id: entryIdSchema,
    tools: z.array(z.object({ name: z.string(), description: z.string(), parameters: jsonValueSchema })),
  }),
  appSettings: z.object({ id: entryIdSchema, appSettings: z.record(z.string(), jsonValueSchema) }),
};
