/** Reads one message or item of any known format. OpenAI's forms are what is left when no other reader takes it. */
import { parseProviderMessage } from "../../engine/formats/openai.ts";
import { readAiSdkToolPart } from "./ai-sdk.ts";
import { readContentParts, type SpeakerRole, skippedItemOfType } from "./content-parts.ts";
import { readGeminiContent } from "./gemini.ts";
import { chatMessageOfLangChain } from "./langchain.ts";
import { readLiveKitItem } from "./livekit.ts";
import { callItem, type LogItem, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";

const SPEAKER_ROLES = new Map<string, SpeakerRole>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "assistant"],
]);
const OPENAI_ITEM_TYPE_PATTERN = /^(function|custom_tool)_call(_output|_result)?$/;
const TOOL_FIELD_PATTERN = /^(tool|function)_?(call|invocation|use|result|request)s?$/i;
const SUPPORTED_TOOL_FIELDS = new Set(["tool_calls", "function_call", "toolInvocations"]);
/** What OpenAI Agents tells the model after a handoff: JSON, or in older versions for Python a dict's `repr`. */
const HANDOFF_RESULT_PATTERN = /^\{\s*(["'])assistant\1:\s*(["'])(.+)\2\s*\}$/;

export function readMessage(logged: LogValue): LogItem[] {
  const message = chatMessageOfLangChain(logged) ?? logged;
  const read = readLiveKitItem(message) ?? readGeminiContent(message) ?? readAiSdkToolPart(message);
  if (read) return read;
  const role = message.get("role").text?.toLowerCase();
  const speaker = SPEAKER_ROLES.get(role ?? "");
  const skipped = skippedItemOfType(message);
  if (skipped) return [skipped];
  if (speaker) return readSpeakerMessage(speaker, message);
  if (role === "tool" || role === "function") return readToolMessage(message);
  if (role !== undefined)
    message.get("role").refuse(`The role "${role}" is none of system, developer, user, assistant and tool.`);
  if (OPENAI_ITEM_TYPE_PATTERN.test(message.get("type").text ?? "")) return readOpenAiItem(message);
  return message.refuseAsUnknown("a message or a log of a known format");
}

function readSpeakerMessage(role: SpeakerRole, message: LogValue): LogItem[] {
  const { fields } = message;
  const unread = Object.keys(fields).find(
    (key) => TOOL_FIELD_PATTERN.test(key) && !SUPPORTED_TOOL_FIELDS.has(key) && message.get(key).items().length > 0,
  );
  if (unread) message.get(unread).refuse("Tool calls under this key are of no known format.");
  const answer = message.get("response", "answer", "completion", "output");
  if (role === "user" && answer.exists) answer.refuse("An answer inside a user's message is of no known format.");
  // Only the calls are left to the codec, which would read reasoning in the content as speech.
  const { tool_calls, function_call } = fields;
  const parsed = message.replacedBy({ role: "assistant", tool_calls, function_call }).readWith(parseProviderMessage);
  const calls = parsed.role === "assistant" ? parsed.calls : [];
  const content = [
    message.get("parts"),
    message.get("content"),
    message.get("refusal"),
    message.get("audio").get("transcript"),
  ].find((each) => each.value !== "" && each.items().length > 0);
  if (!("content" in fields || "parts" in fields || content || calls.length > 0))
    message.refuseAsUnknown("a message with content");
  const said = content ? readContentParts(role, content) : [];
  // In the AI SDK 4, `parts` repeats these.
  const invocations = fields.parts ? [] : readContentParts(role, message.get("toolInvocations"));
  const endsInCalls = /^tool[-_]calls?$/.test(message.get("finish_reason").asText);
  if (endsInCalls && calls.length === 0 && !said.some((item) => item.role === "assistant" && item.isPart))
    message.refuse("Its finish_reason says that it calls tools, but it has no call of a known format.");
  // LangGraph names the agent in each of its messages.
  const agent = role === "assistant" && message.get("name").text;
  const empty: LogItem = role === "assistant" ? { role, text: "", calls: [] } : { role, text: "" };
  return [
    ...(message
      .get("reasoning_content", "reasoning", "thinking")
      .items()
      .some(({ value }) => value)
      ? [skippedItem("reasoning")]
      : []),
    ...(agent ? [{ role: "handoff", agent } as const] : []),
    ...invocations,
    ...(said.some((item) => item.role !== "none") ? said : [...said, empty]),
    ...calls.map(callItem),
  ];
}

function readToolMessage(message: LogValue): LogItem[] {
  const content = message.get("parts", "content");
  const isResultPart = (part: LogValue): boolean => /^tool[-_]/.test(part.get("type").text ?? "");
  if (content.isList && content.items().some(isResultPart)) return readContentParts("user", content);
  // Langfuse's handler for LangChain lists the tools that were offered as messages.
  if (!message.get("tool_call_id").exists && content.get("function", "input_schema").exists)
    return [skippedItem("configuration")];
  if (!("content" in message.fields)) message.refuseAsUnknown("a tool's result with content");
  return readOpenAiItem(message);
}

/** Also reads the marks of a failure that LiveKit, LangChain and tau2-bench add. */
function readOpenAiItem(message: LogValue): LogItem[] {
  const item = message.readWith(parseProviderMessage);
  if (item.role !== "tool") return [item];
  const { status } = message.fields;
  const mark = message.get("is_error", "isError", "error").value;
  const failed = typeof mark === "boolean" ? mark : status === "error" || undefined;
  const agent = HANDOFF_RESULT_PATTERN.exec(item.text)?.[3];
  return [{ ...item, name: message.get("name").text, failed }, ...(agent ? [{ role: "handoff", agent } as const] : [])];
}
