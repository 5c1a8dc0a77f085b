/** What Offbook knows of one provider's HTTP API: how to read and write its requests, answers and errors. */

import type { FinishReason, ModelSettings, ToolDefinition } from "../trace/events.ts";
import type { HistoryItem } from "../trace/history-item.ts";
import type { Json } from "../trace/json.ts";

/** A request for a model's answer, in the same terms for every API. */
export interface ApiRequest {
  model: string;
  stream: boolean;
  /** The system prompt, and then each later system message. */
  system: string[];
  /** Those of `system` that the provider keeps with the history, for a request that goes on from this one. */
  storedSystem?: string[];
  /** A call or a result that has no id, as Gemini allows, has "" for its `callId`. Such a result has its tool's `name`. */
  items: HistoryItem[];
  /** The function tools, which the app runs. */
  tools: ToolDefinition[];
  /** The names of the tools that run at the provider. */
  hostedTools: string[];
  toolChoice?: "auto" | "none" | "required" | { name: string };
  /** Set if the model may call only some of the tools. A hosted one has its name in `hostedTools`. */
  allowedTools?: string[];
  /** Set when the answer must be JSON. */
  output?: { name?: string; schema?: Json; strict?: boolean };
  /** History that the provider keeps, and that comes before `items`. */
  previousResponseId?: string;
  conversationId?: string;
  /** `model`, and under the API's own names all else that shapes the answer, hosted tools and `strict` included. */
  settings: ModelSettings;
}

export interface ApiToolCall {
  /** "" if the provider gave none. */
  callId: string;
  name: string;
  /** JSON text, unless the model wrote something else. */
  arguments: string;
}

export interface ApiTokenCounts {
  /** All of the prompt, what was read from the cache and written to it included. */
  inputTokens: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
  /** Reasoning included. */
  outputTokens: number;
  /** Set when the provider says what it charged. */
  billedUsd?: number;
}

export interface ApiAnswer {
  /** What a later request gives as its `previousResponseId`. */
  id: string;
  text: string;
  calls: readonly ApiToolCall[];
  finishReason: FinishReason;
  rawFinishReason?: string;
  usage?: ApiTokenCounts;
  /** Set in an answer that was read from a provider which gave its items ids. */
  itemsById?: Record<string, HistoryItem[]>;
}

/** Writes one streamed answer. Each method gives the next piece of the body. */
export interface StreamWriter {
  /** The first call also opens the stream. */
  text(delta: string): string;
  /** All of `answer.text` has been given to `text`. This writes the calls and the usage, and closes the stream. */
  end(answer: ApiAnswer): string;
}

/** Reads one streamed answer from a provider. */
export interface StreamReader {
  /** Takes the data of one server-sent event, and says what that adds to the answer. */
  read(data: string): { text?: string; hasCall?: boolean };
  /** It throws if the stream held an error, or stopped before the answer was complete. */
  end(): ApiAnswer;
}

/** Where a request goes, and its parsed body. */
export interface ApiUrlAndBody {
  url: URL;
  body: Json;
}

/** What a provider keeps: by an answer's id the history that ends with it, and by an item's id that item. */
export type StoredHistoryItemsById = ReadonlyMap<string, readonly HistoryItem[]>;

export interface RequestChanges {
  /** Replaces `system[0]`. */
  instructions?: string;
  model?: string;
}

export interface ProviderApi {
  /** Such as "OpenAI Chat Completions". Tapes store it. */
  readonly name: string;
  /** Set if a call's arguments are an object on the wire, and not text. */
  readonly hasOnlyObjectArguments?: true;
  /** Whether a POST to `url` asks this API for a model's answer, whatever the host. */
  matches(url: URL): boolean;
  /** Set where other services use the path too: whether a call that `matches` is for a model, valid or not. */
  isModelCall?(call: ApiUrlAndBody): boolean;
  /**
   * It throws an `InputError` that names the field if the provider would answer 400.
   * A reference to an item that is not in `storedItems` is left out.
   */
  readRequest(call: ApiUrlAndBody, storedItems?: StoredHistoryItemsById): ApiRequest;
  /** The items of an answer, written or read, by the ids that a later request may give in their place. */
  storedItemsOf?(answer: ApiAnswer): Record<string, HistoryItem[]>;
  /** `call` with another system prompt or model, and all else as it was. */
  rewrite(call: ApiUrlAndBody, changes: RequestChanges): ApiUrlAndBody;
  writeAnswer(answer: ApiAnswer, call: ApiUrlAndBody): Json;
  /** `id` is that of the answer to come. */
  writeStream(id: string, call: ApiUrlAndBody): StreamWriter & { contentType: string };
  writeError(status: number, message: string): Json;
  /** It throws if `body` is not an answer. */
  readAnswer(body: Json): ApiAnswer;
  readStream(): StreamReader;
}
