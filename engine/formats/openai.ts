/** Reads messages in the forms of OpenAI's Chat Completions and Responses APIs, and of its Agents SDK. */
import { z } from "zod";
import { parseInput } from "../input/parse-input.ts";
import type { HistoryItem } from "../trace/history-item.ts";
import { type Json, jsonValueToText } from "../trace/json.ts";

export interface ProviderToolCall {
  id: string | undefined;
  name: string;
  /** JSON text, unless the model wrote something else. */
  arguments: string;
}

export type ProviderMessage =
  | { role: "system" | "user"; text: string }
  /** `isPart` marks a call of the Responses API, where those in a row are one response. */
  | { role: "assistant"; text: string; calls: ProviderToolCall[]; isPart?: boolean }
  /** The older `function` role has the tool's `name` in place of an id. */
  | { role: "tool"; text: string; id: string | undefined; name?: string }
  /** Reasoning, and calls to tools that ran at the provider. */
  | { role: "none" };

const optionalTextSchema = z.string().nullish();
const callIdSchema = z.union([z.string(), z.number().transform(String)]).nullish();

/** What stands in a message's text for an image, a file or audio. */
export const placeholderOfPart = (type: string | undefined): string => `[${type === "image_url" ? "image" : type}]`;

const contentPartSchema = z.union([
  z.string(),
  z
    .object({
      type: z
        .string()
        .refine((type) => !/^tool[_-]/.test(type), "Tool calls inside content are not OpenAI's format")
        .optional(),
      text: optionalTextSchema,
      refusal: optionalTextSchema,
    })
    .refine(({ type, text }) => (type ?? text) != null, "Expected a part with a type or a text")
    .transform(({ type, text, refusal }) => text ?? refusal ?? placeholderOfPart(type)),
]);
const messageContentSchema = z
  .preprocess((value) => (Array.isArray(value) ? value : value == null ? [] : [value]), z.array(contentPartSchema))
  .transform((parts) => parts.join("\n"));

function isContentPart(value: unknown): boolean {
  const { type, text } = Object(value);
  return type !== undefined && (typeof text === "string" || /^(image_url|input_(image|file|audio))$/.test(type));
}

/** A result may have been logged as the value itself. */
const toolResultSchema = z
  .unknown()
  .optional()
  .transform((value) => {
    const isParts = Array.isArray(value) && value.length > 0 && value.every(isContentPart);
    if (!isParts) return jsonValueToText((value ?? "") as Json);
    return value.map(({ type, text }) => text ?? placeholderOfPart(type)).join("\n");
  });

const toolCallFields = {
  name: z.string().min(1),
  arguments: z
    .unknown()
    .optional()
    .transform((value) => jsonValueToText((value ?? {}) as Json)),
};

function withFlatToolCall(value: unknown): unknown {
  const { id, function: called, custom } = Object(value);
  if (typeof called === "object") return { id, name: called?.name, arguments: called?.arguments };
  return typeof custom === "object" ? { id, name: custom?.name, arguments: custom?.input } : value;
}

const toolCallSchema = z.preprocess(withFlatToolCall, z.object({ id: callIdSchema, ...toolCallFields }));

const toProviderToolCall = (call: { id?: string | null; name: string; arguments: string }): ProviderToolCall => ({
  id: call.id ?? undefined,
  name: call.name,
  arguments: call.arguments,
});

/** Items of the Responses API have a type where messages have a role. */
function withNormalizedRole(value: unknown): unknown {
  const { role, type, call_id, callId, input } = Object(value);
  if (typeof role === "string")
    return role === role.toLowerCase() ? value : { ...Object(value), role: role.toLowerCase() };
  if (typeof type !== "string") return value;
  if (type === "custom_tool_call") return { ...Object(value), role: "function_call", arguments: input };
  if (type === "custom_tool_call_output") return { ...Object(value), role: "function_call_output" };
  const isHosted = type === "reasoning" || (/_call$/.test(type) && type !== "function_call");
  return { ...Object(value), call_id: call_id ?? callId, role: isHosted ? "none" : type };
}

export const providerMessageSchema: z.ZodType<ProviderMessage> = z.preprocess(
  withNormalizedRole,
  z.discriminatedUnion(
    "role",
    [
      z
        .object({ role: z.enum(["system", "developer"]), content: messageContentSchema })
        .transform(({ content }) => ({ role: "system" as const, text: content })),
      z
        .object({ role: z.literal("user"), content: messageContentSchema })
        .transform(({ role, content }) => ({ role, text: content })),
      z
        .object({
          role: z.literal("assistant"),
          content: messageContentSchema,
          refusal: optionalTextSchema,
          tool_calls: z.array(toolCallSchema).nullish(),
          function_call: toolCallSchema.nullish(),
        })
        .transform(({ role, content, refusal, tool_calls, function_call }) => ({
          role,
          text: content || (refusal ?? ""),
          calls: [...(tool_calls ?? []), ...(function_call ? [function_call] : [])].map(toProviderToolCall),
        })),
      z
        .object({
          role: z.enum(["tool", "function"]),
          content: toolResultSchema,
          tool_call_id: callIdSchema,
          id: callIdSchema,
          name: z.unknown().optional(),
        })
        .transform(({ role, content, tool_call_id, id, name }) => ({
          role: "tool" as const,
          text: content,
          id: tool_call_id ?? id ?? undefined,
          ...(role === "function" && typeof name === "string" && { name }),
        })),
      z.object({ role: z.literal("function_call"), call_id: callIdSchema, ...toolCallFields }).transform((call) => ({
        role: "assistant" as const,
        text: "",
        isPart: true,
        calls: [toProviderToolCall({ id: call.call_id, ...call })],
      })),
      z
        .object({ role: z.literal("function_call_output"), call_id: callIdSchema, output: toolResultSchema })
        .transform(({ call_id, output }) => ({ role: "tool" as const, text: output, id: call_id ?? undefined })),
      z
        .object({ role: z.literal("function_call_result"), call_id: callIdSchema, output: messageContentSchema })
        .transform(({ call_id, output }) => ({ role: "tool" as const, text: output, id: call_id ?? undefined })),
      z.object({ role: z.literal("none") }),
    ],
    { error: "Expected a message whose role is system, developer, user, assistant or tool" },
  ),
);

export const parseProviderMessage = (value: unknown, subject: string = "A message"): ProviderMessage =>
  parseInput(providerMessageSchema, value, subject);

/** The texts of the system messages, and the rest as `History` takes it. */
export interface ProviderHistory {
  system: string[];
  items: HistoryItem[];
}

export const parseProviderHistory = (values: readonly unknown[]): ProviderHistory =>
  historyOfMessages(values.map((value) => parseProviderMessage(value)));

export function historyOfMessages(messages: readonly ProviderMessage[]): ProviderHistory {
  const [system, items]: [string[], HistoryItem[]] = [[], []];
  for (const message of messages) {
    if (message.role === "system") system.push(message.text);
    else if (message.role === "user") items.push({ type: "user", text: message.text });
    else if (message.role === "tool") {
      const { id = "", text, name } = message;
      items.push({ type: "result", callId: id, text, name });
    } else if (message.role === "assistant") {
      if (message.text !== "" || message.calls.length === 0) items.push({ type: "assistant", text: message.text });
      for (const { id = "", ...call } of message.calls) items.push({ type: "call", callId: id, ...call });
    }
  }
  return { system, items };
}

export const isSystemMessage = (message: unknown): boolean => ["system", "developer"].includes(Object(message).role);

/** `messages` with `content` in the first system message, which is added if there is none. */
export function withSystemPrompt(messages: readonly Json[], content: string): Json[] {
  const at = messages.findIndex(isSystemMessage);
  return at < 0 ? [{ role: "system", content }, ...messages] : messages.with(at, { ...Object(messages[at]), content });
}
