/** What passes between the bench and an agent behind a URL: one POST for each turn. */
import { z } from "zod";
import { parseInput } from "../../input/parse-input.ts";
import { parseTraceJson } from "../../trace/json.ts";

export const PROTOCOL_VERSION = 1;

export interface TurnRequest {
  version: typeof PROTOCOL_VERSION;
  /** The same for every turn of one run, and for no other run. */
  conversation: string;
  /** The active agent. */
  agent: string;
  /** The caller's new words. Null asks for a greeting. */
  text: string | null;
  /** All that has been said and heard, `text` included. */
  messages: readonly { role: "user" | "assistant"; content: string }[];
  state: unknown;
  /** A variant's replacements, by agent. A scenario with a function among them is refused. */
  instructions: object;
}

const nameSchema = z.string().min(1);
const outcomeFields = { result: z.json().optional(), error: z.string().nullish() };

const replyEventSchema = z.union([
  z.strictObject({ say: z.string() }),
  z.strictObject({
    call: nameSchema,
    input: z.json().optional(),
    output: z.json().optional(),
    error: outcomeFields.error,
  }),
  z.strictObject({ handoff: nameSchema }),
  z.strictObject({ delegate: nameSchema }),
  z.strictObject({ return: z.literal(true), ...outcomeFields }),
  z.strictObject({ spawn: nameSchema, ...outcomeFields }),
]);

const tokenCountSchema = z.int().nonnegative();

/** Other languages write a missing value as null, so both are taken. */
const replySchema = z.strictObject({
  version: z.literal(PROTOCOL_VERSION).nullish(),
  events: z.array(replyEventSchema).nullish(),
  say: z.string().nullish(),
  end: z.boolean().nullish(),
  state: z.record(z.string(), z.json()).nullish(),
  usage: z
    .strictObject({
      model: z.string().optional(),
      inputTokens: tokenCountSchema,
      cachedTokens: tokenCountSchema.default(0),
      outputTokens: tokenCountSchema,
      costUsd: z.number().nonnegative().optional(),
    })
    .nullish(),
});

export type TurnReply = z.output<typeof replySchema>;
type ReplyEvent = z.output<typeof replyEventSchema>;
export type CallEvent = Extract<ReplyEvent, { call: string }>;
export type TransitionEvent = Exclude<ReplyEvent, CallEvent | { say: string }>;

/** Throws a `SyntaxError` if `body` is not JSON. */
export function parseReply(body: string): TurnReply {
  const value = parseTraceJson(body) as { version?: unknown } | null;
  if (typeof value?.version === "number" && value.version > PROTOCOL_VERSION) {
    throw new Error(`It speaks version ${value.version}, and this Offbook ${PROTOCOL_VERSION}. Upgrade Offbook.`);
  }
  return parseInput(replySchema, value, "Its reply");
}
