/** Finds the conversations among a log's JSON values, and gives each record to the reader of its format. */
import { errorWithLineNumber } from "../../engine/input/parse-json.ts";
import { messageListOf, readAnswer, readRequest, withoutRepeatedInput } from "./exchange.ts";
import { offsetOfJsonPath, scanJsonValues } from "./json-values.ts";
import { readLangfuseSpans } from "./langfuse.ts";
import { readThreadWithLiveKitTimes } from "./livekit.ts";
import type { LogThread } from "./log-item.ts";
import { LogValue, UnreadableLogError } from "./log-value.ts";
import { readMessage } from "./message.ts";
import { readOpenTelemetrySpans } from "./opentelemetry.ts";
import type { LoggedSpan } from "./span.ts";
import { threadsOfSpans } from "./spans.ts";

const CONVERSATION_LIST_KEYS = ["conversations", "simulations", "data", "traces", "sessions"] as const;
const ANSWER_KEYS = ["response", "output", "outputs", "choices", "completion", "answer"] as const;
const TITLE_KEYS = ["title", "name", "conversation_id", "id", "room"] as const;
const CONVERSATION_ID_KEYS = ["conversation_id", "session_id", "thread_id"] as const;

export function readThreads(text: string): LogThread[] {
  const threads: (() => LogThread)[] = [];
  const spans: LoggedSpan[] = [];
  // Messages that stand alone, a line each, by the conversation that they name.
  const loose = new Map<string, LogValue[]>();

  const visit = (record: LogValue): void => {
    if (record.isList) {
      // A list of messages is a conversation, apart from any other list.
      loose.clear();
      for (const item of record.items()) visit(item);
      loose.clear();
      return;
    }
    const isMessage = record.get("role", "type", "lc").exists && !record.get(...ANSWER_KEYS, "messages").isList;
    const found = readOpenTelemetrySpans(record) ?? readLangfuseSpans(record, `#${spans.length}`);
    const list = record.get(...CONVERSATION_LIST_KEYS);
    if (found) for (const span of found) spans.push(span);
    else if (!isMessage && messageListOf(record)) threads.push(() => readConversationRecord(record));
    else if (!isMessage && list.isList) visit(list);
    else {
      const owner = record.get(...CONVERSATION_ID_KEYS).asText;
      const messages = loose.get(owner) ?? [];
      if (messages.push(record) > 1) return;
      loose.set(owner, messages);
      threads.push(() => ({ title: owner || undefined, ...readThreadWithLiveKitTimes(messages, readMessage) }));
    }
  };

  try {
    for (const { value, offset } of scanJsonValues(text)) visit(new LogValue(value, offset));
    return [...threads.map((read) => read()), ...threadsOfSpans(spans)];
  } catch (error) {
    if (!(error instanceof UnreadableLogError)) throw error;
    throw errorWithLineNumber(text, offsetOfJsonPath(text, error.offset, error.path), error.message);
  }
}

/** A record that holds a whole conversation, perhaps with the answer to it apart. */
function readConversationRecord(record: LogValue): LogThread {
  const isReport = record.get("chat_history").exists;
  const thread = readRequest(record, isReport ? record.get("events").items() : []);
  const answer = record.get(...ANSWER_KEYS);
  const read = [messageListOf(record)?.value, answer.value, isReport && record.fields.events];
  const unread = Object.keys(record.fields).find(
    (key) => !read.includes(record.fields[key]) && holdsAnswer(record.get(key)),
  );
  if (unread)
    record.get(unread).refuse(`This holds a model's answer, which is read only under ${ANSWER_KEYS.join(", ")}.`);
  const title = record.get(...TITLE_KEYS);
  const answered = readAnswer(
    answer.exists && answer.value === record.fields.choices ? record.replacedBy({ choices: answer.value }) : answer,
  );
  return {
    ...thread,
    title: title.text || title.number?.toString(),
    items: [...thread.items, ...withoutRepeatedInput(answered, thread.items)],
  };
}

const holdsAnswer = (field: LogValue): boolean => /"(role|type)":"(assistant|model|ai)"/.test(field.asText);
