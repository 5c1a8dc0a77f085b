/** Reads the conversations in an OpenAI-style log. */
import { statSync } from "node:fs";
import { type ProviderMessage, parseProviderMessage } from "../../engine/formats/openai.ts";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { isTooDeep, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { errorWithLineNumber } from "../../engine/input/parse-json.ts";
import { readTextFile } from "../../engine/input/read-text.ts";
import { currentSecrets } from "../../engine/input/secrets.ts";
import { parseToolArgumentsOrText } from "../../engine/trace/json.ts";
import { type Recording, recordingOfMessages } from "../../simulators/recording.ts";
import { normaliseTurns } from "./from-log.ts";
import { offsetOfJsonPath, scanJsonValues } from "./log-values.ts";

const MAX_LOG_BYTES = 20_000_000;
const MAX_CONVERSATIONS = 5000;

export interface LoggedConversation extends Recording {
  title: string | undefined;
}

export interface Log {
  conversations: LoggedConversation[];
  /** By name, how many items were left out because they are not talk, such as reasoning. */
  skipped: Record<string, number>;
}

interface LoggedMessages {
  title: string | undefined;
  messages: ProviderMessage[];
}

type JsonPath = readonly PropertyKey[];
type JsonObject = Record<string, unknown>;

/** The keys under which logs keep a conversation's messages, and a list of conversations. */
const MESSAGE_LIST_KEYS = ["messages", "conversation", "traj", "input", "items"];
const CONVERSATION_LIST_KEYS = ["conversations", "simulations", "data"];
/** The keys under which a log of API traffic keeps the request. */
const REQUEST_BODY_KEYS = ["request", "body"];
const TITLE_KEYS = ["title", "name", "conversation_id", "id"];

export function readLog(file: string): Log {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new InputError(`There is no file at ${file}.`);
  try {
    const logged = currentSecrets().blank(parseLog(readTextFile(file, MAX_LOG_BYTES)));
    const conversations = logged.map(({ title, messages }) => ({
      title,
      ...normaliseTurns(recordingOfMessages(messages)),
    }));
    return { conversations, skipped: {} };
  } catch (error) {
    throw new InputError(`${file}: ${errorMessageOf(error)}`);
  }
}

export function parseLog(text: string): LoggedMessages[] {
  const conversations: LoggedMessages[] = [];
  // Messages that stand alone, a line each, by the conversation that they name.
  const loose = new Map<string | undefined, LoggedMessages>();
  const begin = (title: string | undefined): LoggedMessages => {
    const conversation = { title, messages: [] };
    if (conversations.push(conversation) <= MAX_CONVERSATIONS) return conversation;
    throw new InputError(`There are over ${MAX_CONVERSATIONS} conversations. Split the log.`);
  };

  const visit = (value: unknown, path: JsonPath): void => {
    if (Array.isArray(value)) {
      // A list of messages is a conversation, apart from any other list.
      loose.clear();
      for (const [index, each] of value.entries()) visit(each, [...path, index]);
      loose.clear();
      return;
    }
    const data = Object(value) as JsonObject;
    const list = CONVERSATION_LIST_KEYS.find((key) => Array.isArray(data[key]));
    const listed = "role" in data ? undefined : messagesInLogRecord(data, path);
    if (listed) begin(titleOrIdInLogRecord(data, TITLE_KEYS)).messages = listed;
    else if (list && !("role" in data)) visit(data[list], [...path, list]);
    else {
      const name = titleOrIdInLogRecord(data, ["conversation_id", "session_id", "thread_id"]);
      if (!loose.has(name)) loose.set(name, begin(name));
      loose.get(name)?.messages.push(parseLoggedMessage(value, path));
    }
  };

  for (const { value, offset } of scanJsonValues(text)) {
    try {
      visit(value, []);
    } catch (error) {
      throw error instanceof InputError
        ? errorWithLineNumber(text, offsetOfJsonPath(text, offset, error.path), error.message)
        : error;
    }
  }
  return conversations;
}

/** The messages of a record that holds a whole conversation, with the response to them if it has that too. */
function messagesInLogRecord(record: JsonObject, path: JsonPath): ProviderMessage[] | undefined {
  const within = REQUEST_BODY_KEYS.filter((key) => typeof record[key] === "object").slice(0, 1);
  const request = Object(within[0] ? record[within[0]] : record) as JsonObject;
  const key = MESSAGE_LIST_KEYS.find((each) => Array.isArray(request[each]));
  if (!key) return undefined;
  const read = (items: unknown, ...at: JsonPath): ProviderMessage[] =>
    Array.isArray(items) ? items.map((item, index) => parseLoggedMessage(item, [...path, ...at, index])) : [];
  const { choices, output } = Object(record.response ?? record);
  const reply = Object(choices?.[0]).message;
  return [
    ...(typeof request.instructions === "string" ? [{ role: "system" as const, text: request.instructions }] : []),
    ...read(request[key], ...within, key),
    ...read(reply ? [reply] : output, "response"),
  ];
}

function parseLoggedMessage(value: unknown, path: JsonPath): ProviderMessage {
  try {
    const message = parseProviderMessage(value);
    const calls = message.role === "assistant" ? message.calls : [];
    if (calls.some((call) => isTooDeep(parseToolArgumentsOrText(call.arguments))))
      throw new InputError(NESTING_TOO_DEEP_MESSAGE);
    return message;
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.message, [...path, ...error.path]) : error;
  }
}

function titleOrIdInLogRecord(data: JsonObject, keys: readonly string[]): string | undefined {
  const title = keys
    .map((key) => data[key])
    .find((value) => typeof value === "number" || (typeof value === "string" && value));
  return title === undefined ? undefined : String(title);
}
