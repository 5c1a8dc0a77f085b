/** Reads a request to a model and its answer, as proxies and tracing tools log them. */
import { messagesOfAiSdkResult } from "./ai-sdk.ts";
import { readContentParts } from "./content-parts.ts";
import { readThreadWithLiveKitTimes } from "./livekit.ts";
import { type LogItem, type LogThread, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";
import { readMessage } from "./message.ts";

const MESSAGE_LIST_KEYS = [
  ...["messages", "conversation", "traj", "items", "history", "chat_history", "contents"],
  ...["input", "inputs", "prompt", "request", "body"],
] as const;
const SYSTEM_PROMPT_KEYS = ["instructions", "system", "systemInstruction", "system_instruction"] as const;
/** The keys under which an answer holds its messages, or the next wrapper around them. */
const ANSWER_WRAPPER_KEYS = ["output", "message", "responseMessages", "messages", "body"] as const;

/** The field of `request` that holds its messages, if it has one. Text there is a message only if nothing else is. */
export function messageListOf(request: LogValue): LogValue | undefined {
  const fields = MESSAGE_LIST_KEYS.map((key) => request.get(key));
  return (
    fields.find((field) => field.isList) ??
    fields.find((field) => field.exists && (field.get("role").exists || messageListOf(field))) ??
    (["input", "prompt", "contents"] as const).map((key) => request.get(key)).find((field) => field.text !== undefined)
  );
}

export function readRequest(logged: LogValue, events?: readonly LogValue[]): LogThread {
  const request = logged.decoded();
  if (request.text !== undefined) {
    if (/^(system|developer|user|human): |^\s*\[?\{/i.test(request.text))
      request.refuse("The messages were logged as one text, which cannot be split reliably. Log them as JSON.");
    return { items: [{ role: "user", text: request.text }] };
  }
  // LangChain's callbacks get a batch of conversations, most often of one.
  const [only, ...others] = request.items();
  if (only?.isList && others.length === 0) return readRequest(only);
  if (request.isList || request.get("role").exists)
    return readThreadWithLiveKitTimes(request.items(), readMessage, events);
  const list = messageListOf(request) ?? request.refuseAsUnknown("a request with messages");
  const thread: LogThread =
    list.text === undefined || list.decoded().isList
      ? readRequest(list, events)
      : { items: [{ role: "user", text: list.text }] };
  const prompt = [request, request.get("config")]
    .map((each) => each.get(...SYSTEM_PROMPT_KEYS))
    .find((each) => each.exists);
  const system = prompt ? readContentParts("system", prompt.get("parts").exists ? prompt.get("parts") : prompt) : [];
  return { ...thread, items: [...system, ...thread.items] };
}

export function readAnswer(logged: LogValue): LogItem[] {
  const decoded = logged.decoded();
  const items = readKnownAnswer(decoded);
  if (items) return items;
  // Structured output is JSON text too.
  const isText = logged.text !== undefined && !/"(role|type|tool_?calls?)"\s*:/i.test(logged.text);
  return isText
    ? [{ role: "assistant", text: logged.text as string, calls: [] }]
    : decoded.items().flatMap(readMessage);
}

function readKnownAnswer(answer: LogValue): LogItem[] | undefined {
  if (!answer.exists) return [];
  if (answer.text !== undefined) return [{ role: "assistant", text: answer.text, calls: [] }];
  if (answer.isList) {
    const read = answer.items().map((item) => (item.text === undefined ? readKnownAnswer(item) : undefined));
    return read.includes(undefined) ? undefined : (read.flat() as LogItem[]);
  }
  const { fields } = answer;
  const error = answer.get("error");
  if (error.get("message").text !== undefined && !fields.role)
    return [{ role: "assistant", text: "", calls: [], error: error.get("message").asText }];
  const [choice, ...otherChoices] = fields.generations
    ? answer
        .get("generations")
        .items()
        .flatMap((batch) => batch.items())
    : answer.get("choices", "candidates").items();
  if (choice) return [...readAnswer(choice), ...otherChoices.map(() => skippedItem("alternative answer"))];
  if (fields.role || fields.lc || fields.toolCallId || fields.call_id || fields.callId) return readMessage(answer);
  if (answer.get("content").get("parts").exists) return readMessage(answer.get("content"));
  const result = messagesOfAiSdkResult(answer);
  if (result) return readAnswer(result);
  const inner = answer.get(...ANSWER_WRAPPER_KEYS);
  const instructions = fields.object === "response" ? readContentParts("system", answer.get("instructions")) : [];
  if (typeof inner.value === "object" && inner.exists) return [...instructions, ...readAnswer(inner)];
  // An Anthropic message or an AI SDK result, without its role.
  if (answer.get("content").isList && !fields.type) return readContentParts("assistant", answer.get("content"));
  if (fields.type === "text" || fields.type === "tool_use") return readContentParts("assistant", answer);
  return typeof fields.type === "string" ? readMessage(answer) : undefined;
}

/** A graph's output is its whole state, which begins with its input. */
export function withoutRepeatedInput(answer: readonly LogItem[], input: readonly LogItem[]): LogItem[] {
  const isTalk = ({ role }: LogItem): boolean => role === "user" || role === "assistant";
  const [sent, given] = [input.filter(isTalk), answer.filter(isTalk)];
  const lastUser = sent.findLastIndex(({ role }) => role === "user");
  const repeats = sent
    .slice(0, lastUser + 1)
    .every((item, index) => item.role === given[index]?.role && Object(item).text === Object(given[index]).text);
  return answer.slice(repeats ? answer.indexOf(given[lastUser] as LogItem) + 1 : 0);
}
