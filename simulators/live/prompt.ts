/** Turns a request into a prompt that the strictest providers accept: it begins with the user, and never ends with the assistant. */
import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { ModelRequest } from "../../engine/host/model.ts";
import type { Call, Message } from "../../engine/trace/thread.ts";
import { type AssistantPart, joinTextParts, type ProviderMessageData, type ProviderToolCallData } from "./native.ts";
import { PromptHash } from "./prompt-hash.ts";
import type { Workarounds } from "./workarounds.ts";

const OPENING_MESSAGE = "(The conversation begins.)";
const CONTINUE_MESSAGE = "(Continue.)";
const SILENCE_MESSAGE = "(Silence.)";
const INTERRUPTED_MESSAGE = "(Interrupted.)";

type Tools = LanguageModelV3CallOptions["tools"];
type PromptMessage = { role: Message["role"]; content: AssistantPart[] } | { role: "system"; content: string };

/** Set if a request that came with no HTTP body, as LiveKit's may, demands a call. */
export function forcedToolChoiceOf({ settings }: ModelRequest): LanguageModelV3CallOptions["toolChoice"] {
  const toolName: unknown = Object(settings.toolChoice).function?.name;
  if (typeof toolName === "string") return { type: "tool", toolName };
  return settings.toolChoice === "required" ? { type: "required" } : undefined;
}

export function toAiSdkTools(request: ModelRequest): Pick<LanguageModelV3CallOptions, "tools" | "toolChoice"> {
  const tools = request.toolSpecs.map(({ name, description, parameters }) => ({
    type: "function" as const,
    name,
    description,
    inputSchema: parameters() as object,
  }));
  return tools.length > 0 ? { tools, toolChoice: forcedToolChoiceOf(request) ?? { type: "auto" } } : {};
}

export function toAiSdkPrompt(
  { instructions, messages }: ModelRequest,
  provider: string,
  tools: Tools,
  workarounds: Workarounds,
): LanguageModelV3Prompt {
  const turns: PromptMessage[] = instructions.trim() === "" ? [] : [{ role: "system", content: instructions }];
  const wireIds = new Map<number, string>();
  const taken = new Set<string>();
  const add = (role: Message["role"], ...parts: AssistantPart[]): void => {
    const last = turns.at(-1);
    if (last?.role === "system" || last?.role !== role) {
      turns.push({ role, content: parts });
      return;
    }
    // Some clients join the texts of one message with nothing between them.
    const [before, next] = [last.content.at(-1), parts[0]];
    if (before?.type === "text" && next?.type === "text") parts[0] = { ...next, text: `\n\n${next.text}` };
    last.content.push(...parts);
  };
  const callPart = ({ id, name, input, native }: Call): AssistantPart => {
    const own = nativeDataIfFromProvider<ProviderToolCallData>(provider, native);
    // Providers reuse ids, and the strictest takes only nine letters and digits.
    const toolCallId = own?.id && !taken.has(own.id) ? own.id : `c${String(id).padStart(8, "0")}`;
    taken.add(toolCallId);
    wireIds.set(id, toolCallId);
    const object = typeof input === "string" ? {} : input;
    return { type: "tool-call", toolCallId, toolName: name, input: object, providerOptions: own?.providerOptions };
  };
  const prefix = workarounds.has("omit-stale-reasoning") ? new PromptHash() : undefined;
  const addReply = ({ text, calls, native }: AssistantReply): void => {
    let parts = partsForHeardText(text, native, calls !== undefined);
    // Reasoning must begin its message, and follow what it followed when it was made.
    if (parts.some(isReasoning)) {
      if (turns.at(-1)?.role === "assistant") add("user", textPart(CONTINUE_MESSAGE));
      if (workarounds.has("omit-reasoning") || (prefix && prefix.of(turns, tools) !== native?.promptHash))
        parts = parts.filter((part) => !isReasoning(part));
    }
    parts.push(...(calls ?? []).map(callPart));
    if (parts.length > 0) add("assistant", ...parts);
  };

  const replies = repliesOf(messages, provider);
  if (messages[0]?.role !== "user") add("user", textPart(OPENING_MESSAGE));
  for (const [index, message] of messages.entries()) {
    const reply = replies.get(index);
    if (reply) addReply(reply);
    else if (message.role === "user") {
      if (turns.at(-1)?.role === "tool" && workarounds.has("assistant-after-tool"))
        add("assistant", textPart(INTERRUPTED_MESSAGE));
      add("user", textPart(message.text.trim() === "" ? SILENCE_MESSAGE : message.text));
    } else if (message.role === "tool") {
      const output = { type: message.failed ? "error-text" : "text", value: message.text } as const;
      add("tool", { type: "tool-result", toolCallId: wireIds.get(message.call) ?? "", toolName: message.name, output });
    }
  }
  if (turns.at(-1)?.role === "assistant") add("user", textPart(CONTINUE_MESSAGE));
  return turns as LanguageModelV3Message[];
}

interface AssistantReply {
  text: string;
  calls: readonly Call[] | undefined;
  native: ProviderMessageData | undefined;
}

/** By the index of its last message. History holds the words of a response, and then its calls, as two messages. */
function repliesOf(messages: readonly Message[], provider: string): Map<number, AssistantReply> {
  const replies = new Map<number, AssistantReply>();
  const repliesByNative = new Map<ProviderMessageData, AssistantReply>();
  for (const [index, message] of messages.entries()) {
    if (message.role !== "assistant") continue;
    const { text, calls } = message;
    const reply = { text, calls, native: nativeDataIfFromProvider<ProviderMessageData>(provider, message.native) };
    const before = replies.get(index - 1);
    if (before && isSpeechOfSameResponse(reply, before)) {
      reply.text = before.text;
      replies.delete(index - 1);
    }
    replies.set(index, reply);
  }
  // A framework's history finds native data by text, so equal texts all get the latest's. A provider takes each item once.
  for (const reply of replies.values()) {
    if (!reply.native) continue;
    const earlier = repliesByNative.get(reply.native);
    repliesByNative.set(reply.native, reply);
    if (earlier) earlier.native = undefined;
  }
  return replies;
}

function isSpeechOfSameResponse({ text, calls, native }: AssistantReply, speech: AssistantReply): boolean {
  if (!calls || text !== "" || speech.calls) return false;
  if (!native) return !speech.native;
  const said = joinTextParts(native.parts).trim();
  return speech.native ? said === speech.text.trim() : said !== "";
}

/** A provider's own items may stand for the whole of a text, so they go back only if the caller heard all of it. */
function partsForHeardText(
  spoken: string,
  native: ProviderMessageData | undefined,
  hasCalls: boolean,
): AssistantPart[] {
  const parts = native?.parts ?? [];
  if (joinTextParts(parts).trim() === spoken.trim())
    return parts.filter((part) => part.type !== "text" || part.text.trim());
  const reasoning = hasCalls ? parts.filter((part) => part.type !== "text") : [];
  return spoken === "" ? reasoning : [...reasoning, textPart(spoken)];
}

function nativeDataIfFromProvider<Native extends { provider: string }>(
  provider: string,
  native: unknown,
): Native | undefined {
  return (native as Native | undefined)?.provider === provider ? (native as Native) : undefined;
}

const isReasoning = ({ type }: AssistantPart): boolean => type === "reasoning";

function textPart(words: string): AssistantPart {
  return { type: "text", text: words };
}
