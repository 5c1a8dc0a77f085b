/** Gets a model's answer from an app's own provider: the body for the app, and what it says for the trace. */
import { createParser } from "eventsource-parser";
import type { ApiAnswer, ApiTokenCounts, StreamReader } from "../../formats/api.ts";
import type { ModelResponse } from "../../host/model.ts";
import {
  ConnectionFailedError,
  CutStreamError,
  ProviderError,
  type WireRequest,
  type WireResponse,
} from "../../host/wire.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { redact } from "../../input/redact.ts";
import type { TextPart } from "../../trace/events.ts";
import { parseToolArgumentsOrText, parseTraceJson } from "../../trace/json.ts";
import {
  type BodyChunk,
  credentialsOf,
  describeHttpFailure,
  type ProviderRequest,
  sendToProvider,
} from "./provider-request.ts";

export interface TimedHttpResponse extends Omit<WireResponse, "body"> {
  /** The last one comes with the end of the response. */
  chunks: readonly BodyChunk[];
  /** The one chunk is the base64 of a body that is not text. */
  isBase64?: true;
  /** The connection broke after the chunks. */
  isCut?: true;
}

export interface TimedModelResponse extends Omit<ModelResponse, "measured" | "wire"> {
  latencyMs: number;
  /** Set when the app's own provider gave it. */
  http?: TimedHttpResponse;
  /** Why `http` is no answer. */
  error?: string;
}

export type TimedProviderResponse = TimedModelResponse & { http: TimedHttpResponse };

/** With the blank line that ends it. */
const EVENT_END_PATTERN = /(?<=\n\n|\n\r\n|\r\r)/;

const providerRequestOf = ({ call, headers, body }: WireRequest): ProviderRequest => ({
  url: call.url,
  method: "POST",
  headers,
  body: Buffer.from(body),
});

/** `onChunk` is given each chunk but the last, as it arrives. */
export async function fetchProviderAnswer(
  wire: WireRequest,
  signal: AbortSignal,
  onChunk?: WireRequest["onChunk"],
): Promise<{ response: TimedProviderResponse; tokens?: ApiTokenCounts }> {
  const request = providerRequestOf(wire);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const events = new EventStreamRecorder(wire.api.readStream());
  let [body, isEventStream] = ["", false];
  const received = await sendToProvider(request, signal, (bytes, afterMs, head) => {
    const text = decoder.decode(bytes, { stream: true });
    // Some servers label a stream as plain text or JSON.
    if (body === "") isEventStream = head.status < 300 && wire.request.stream && !/^\s*[[{]/.test(text);
    body += text;
    const ready = isEventStream ? events.push(text, afterMs) : "";
    if (ready !== "") onChunk?.(ready, head);
  });
  const { status, headers, latencyMs, connectionError } = received;
  const chunks: BodyChunk[] = isEventStream ? events.end(latencyMs) : [[latencyMs, body]];
  const http: TimedHttpResponse = { status, headers, chunks, isCut: connectionError === undefined ? undefined : true };
  const error = describeHttpFailure(received, body, request);
  if (error !== undefined) return { response: { latencyMs, http, error } };
  let answer: ApiAnswer;
  try {
    answer = isEventStream ? events.reader.end() : wire.api.readAnswer(parseTraceJson(body));
  } catch (thrown) {
    const problem = thrown instanceof SyntaxError ? "The provider's answer is not JSON." : errorMessageOf(thrown);
    return { response: { latencyMs, http, error: redact(problem, credentialsOf(request)) } };
  }
  const { id, text, calls, finishReason, rawFinishReason, itemsById, usage } = answer;
  const hasCalls = calls.length > 0;
  const response: TimedProviderResponse = {
    text: text || undefined,
    calls: hasCalls
      ? calls.map((call) => ({ name: call.name, input: parseToolArgumentsOrText(call.arguments) }))
      : undefined,
    latencyMs,
    firstTokenMs: events.firstTokenMs,
    parts: events.parts.length > 0 ? events.parts : undefined,
    finishReason,
    rawFinishReason,
    http: {
      ...http,
      id: id || undefined,
      callIds: hasCalls ? calls.map(({ callId }) => callId) : undefined,
      itemsById,
    },
  };
  return { response, tokens: usage };
}

/** What a model gives, or throws, once `response` has ended. */
export function toModelResponse({ latencyMs: _, error, http, ...answer }: TimedProviderResponse): ModelResponse {
  const { chunks, isCut, ...rest } = http;
  const wire = Object.assign(rest, { body: chunks.map(([, text]) => text).join("") });
  if (error === undefined) return Object.assign(answer, { wire, measured: true as const });
  if (http.status === 0) throw new ConnectionFailedError(error);
  throw isCut ? new CutStreamError(error) : new ProviderError(error, wire);
}

/**
 * Cuts a stream of server-sent events into timed chunks of whole events. Frameworks start a tool, or stop reading, in
 * the middle of a stream. So the events from the first call on, and those after the last text, are left for the end.
 */
class EventStreamRecorder {
  readonly reader: StreamReader;
  readonly parts: TextPart[] = [];
  firstTokenMs: number | undefined;
  readonly #chunks: BodyChunk[] = [];
  #held = "";
  #incomplete = "";
  #hasCall = false;

  constructor(reader: StreamReader) {
    this.reader = reader;
  }

  /** Gives the events that the app may have now. */
  push(text: string, afterMs: number): string {
    this.#incomplete += text;
    // An event with an image comes in hundreds of pieces.
    if (!/[\r\n]/.test(text)) return "";
    const events = this.#incomplete.split(EVENT_END_PATTERN);
    this.#incomplete = /(\n\n|\n\r\n|\r\r)$/.test(events.at(-1) ?? "") ? "" : (events.pop() ?? "");
    let ready = "";
    for (const event of events) {
      const hasText = this.#read(event, afterMs);
      this.#held += event;
      if (this.#hasCall || (!hasText && this.parts.length > 0)) continue;
      ready += this.#held;
      this.#held = "";
    }
    if (ready !== "") this.#chunks.push([afterMs, ready]);
    return ready;
  }

  end(afterMs: number): BodyChunk[] {
    this.#read(`${this.#incomplete}\n\n`, afterMs);
    return [...this.#chunks, [afterMs, this.#held + this.#incomplete]];
  }

  /** Gives whether the event adds text. */
  #read(event: string, afterMs: number): boolean {
    let length = 0;
    const onEvent = ({ data }: { data: string }): void => {
      const { text = "", hasCall = false } = this.reader.read(data);
      length += text.length;
      this.#hasCall ||= hasCall;
    };
    createParser({ onEvent }).feed(event.replaceAll(/\r\n?/g, "\n"));
    if (length > 0 || this.#hasCall) this.firstTokenMs ??= afterMs;
    if (length === 0) return false;
    const [, sameInstant = 0] = (this.parts.at(-1)?.[0] === afterMs && this.parts.pop()) || [];
    this.parts.push([afterMs, sameInstant + length]);
    return true;
  }
}
