/** Turns a request into a prompt that the strictest providers accept: it begins with the user, and never ends with the assistant. */
import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { ModelRequest } from "../../engine/host/model.ts";
import type { Call, Message } from "../../engine/trace/thread.ts";
import { type AssistantPart, joinTextParts, type ProviderMessageData, type ProviderToolCallData } from "./native.ts";

const OPENING_MESSAGE = "(The conversation begins.)";
const CONTINUE_MESSAGE = "(Continue.)";
const SILENCE_MESSAGE = "(Silence.)";

export function toAiSdkCallOptions(request: ModelRequest, provider: string): LanguageModelV3CallOptions {
  const prompt = toAiSdkPrompt(request.messages, provider);
  if (request.instructions.trim() !== "") prompt.unshift({ role: "system", content: request.instructions });
  const tools = request.toolSpecs.map(({ name, description, parameters }) => ({
    type: "function" as const,
    name,
    description,
    inputSchema: parameters() as object,
  }));
  return tools.length > 0 ? { prompt, tools, toolChoice: { type: "auto" } } : { prompt };
}

function toAiSdkPrompt(messages: readonly Message[], provider: string): LanguageModelV3Prompt {
  const turns: { role: Message["role"]; content: AssistantPart[] }[] = [];
  const wireIds = new Map<number, string>();
  const taken = new Set<string>();
  const add = (role: Message["role"], ...parts: AssistantPart[]): void => {
    const last = turns.at(-1);
    if (last?.role !== role) {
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

  if (messages[0]?.role !== "user") add("user", textPart(OPENING_MESSAGE));
  messages.forEach((message, index) => {
    if (message.role === "user") {
      add("user", textPart(message.text.trim() === "" ? SILENCE_MESSAGE : message.text));
    } else if (message.role === "tool") {
      const output = { type: message.failed ? "error-text" : "text", value: message.text } as const;
      add("tool", { type: "tool-result", toolCallId: wireIds.get(message.call) ?? "", toolName: message.name, output });
    } else if (!isSpeechOfSameResponse(messages[index + 1], message)) {
      const before = messages[index - 1];
      const spoken = before && isSpeechOfSameResponse(message, before) ? before.text : message.text;
      const parts = [...partsForHeardText(spoken, message, provider), ...(message.calls ?? []).map(callPart)];
      if (parts.length > 0) add("assistant", ...parts);
    }
  });
  if (turns.at(-1)?.role === "assistant") add("user", textPart(CONTINUE_MESSAGE));
  return turns as LanguageModelV3Message[];
}

/** History holds the words of a response, and then its calls, as two messages. */
function isSpeechOfSameResponse(calls: Message | undefined, speech: Message): boolean {
  if (calls?.role !== "assistant" || !calls.calls || calls.text !== "") return false;
  return speech.role === "assistant" && !speech.calls && speech.native === undefined;
}

/** A provider's own items may stand for the whole of a text, so they go back only if the caller heard all of it. */
function partsForHeardText(
  spoken: string,
  message: Message & { role: "assistant" },
  provider: string,
): AssistantPart[] {
  const parts = nativeDataIfFromProvider<ProviderMessageData>(provider, message.native)?.parts ?? [];
  if (joinTextParts(parts).trim() === spoken.trim())
    return parts.filter((part) => part.type !== "text" || part.text.trim());
  const reasoning = message.calls ? parts.filter((part) => part.type !== "text") : [];
  return spoken === "" ? reasoning : [...reasoning, textPart(spoken)];
}

function nativeDataIfFromProvider<Native extends { provider: string }>(
  provider: string,
  native: unknown,
): Native | undefined {
  return (native as Native | undefined)?.provider === provider ? (native as Native) : undefined;
}

function textPart(words: string): AssistantPart {
  return { type: "text", text: words };
}
