/** One OTLP/JSON export request, with a trace for each run. */
import { hash } from "node:crypto";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import type { Overview, ReportSource } from "../overview.ts";
import { type Span, type SpanAttributes, type SpanEvent, spansOfRun } from "./spans.ts";

const SPAN_KIND = { internal: 1, client: 3 };
const STATUS_ERROR = 2;
const CONTENT_IN_SPANS_PATTERN = /^(true|span_only|span_and_event)$/i;

export function* otlpReport({ batch }: Overview, { store }: ReportSource): Generator<string> {
  // Traces go to other people's servers, so content is opt-in, by the switch that GenAI instrumentations share.
  const withContent = CONTENT_IN_SPANS_PATTERN.test(
    process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "",
  );
  const resource = `{"attributes":${encodeAttributes({ "service.name": "offbook", "offbook.batch": batch.id })}}`;
  yield `{"resourceSpans":[{"resource":${resource},"scopeSpans":[{"scope":{"name":"offbook"},"spans":[`;
  let separator = "\n";
  for (const run of store.runs(batch.id)) {
    const traceId = traceIdOf(run, batch.startedAt);
    const encode = spanEncoder(traceId, Date.parse(batch.startedAt));
    for (const span of spansOfRun(run, store.events(run.id), { conversationId: traceId, withContent })) {
      yield separator + encode(span);
      separator = ",\n";
    }
  }
  yield "\n]}]}]}\n";
}

/** The same each time a batch is exported, and different for any other batch. */
function traceIdOf({ scenario, variant, trial, seed }: StoredRunSummary, startedAt: string): string {
  return hash("sha256", JSON.stringify([startedAt, scenario, variant, trial, seed])).slice(0, 32);
}

/** Spans are written as text: a large batch has millions, and building each as an object first is the slower way. */
function spanEncoder(traceId: string, epochMs: number): (span: Span) => string {
  const epochNs = BigInt(epochMs) * 1_000_000n;
  const nanos = (atMs: number): bigint => epochNs + BigInt(Math.round(atMs * 1e6));
  const spanId = (id: number): string => traceId.slice(0, 8) + id.toString(16).padStart(8, "0");
  const encodeEvent = ({ name, attributes }: SpanEvent, atMs: number): string =>
    `{"timeUnixNano":"${nanos(atMs)}","name":"${name}","attributes":${encodeAttributes(attributes)}}`;
  return ({ id, parent, name, kind, startMs, endMs, attributes, error, events }) =>
    `{"traceId":"${traceId}","spanId":"${spanId(id)}"` +
    (parent === undefined ? "" : `,"parentSpanId":"${spanId(parent)}"`) +
    `,"name":${JSON.stringify(name.toWellFormed())},"kind":${SPAN_KIND[kind]}` +
    `,"startTimeUnixNano":"${nanos(startMs)}","endTimeUnixNano":"${nanos(endMs)}"` +
    `,"attributes":${encodeAttributes(attributes)}` +
    (events?.length ? `,"events":[${events.map((event) => encodeEvent(event, endMs)).join()}]` : "") +
    (error === undefined ? "}" : `,"status":${JSON.stringify({ code: STATUS_ERROR, message: error.toWellFormed() })}}`);
}

function encodeAttributes(attributes: SpanAttributes): string {
  let text = "";
  for (const key in attributes) {
    const value = attributes[key];
    if (value !== undefined) text += `${text && ","}{"key":"${key}","value":${encodeAttributeValue(value)}}`;
  }
  return `[${text}]`;
}

function encodeAttributeValue(value: NonNullable<SpanAttributes[string]>): string {
  if (typeof value === "string") return `{"stringValue":${JSON.stringify(value.toWellFormed())}}`;
  return typeof value === "number" ? `{"intValue":"${value}"}` : `{"doubleValue":${value.double}}`;
}
