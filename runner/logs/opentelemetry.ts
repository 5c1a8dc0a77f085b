/** Spans with OpenTelemetry's attributes for generative AI, as OTLP/JSON or as Jaeger and Tempo export them. */
import type { LogValue } from "./log-value.ts";
import type { LoggedSpan } from "./span.ts";

const KINDS_BY_OPERATION = new Map<string, LoggedSpan["kind"]>([
  ["chat", "model"],
  ["text_completion", "model"],
  ["generate_content", "model"],
  ["execute_tool", "tool"],
  ["invoke_agent", "agent"],
]);

/** Unset for any other record. */
export function readOpenTelemetrySpans(record: LogValue): LoggedSpan[] | undefined {
  if (record.fields.traceID && record.get("spans").isList) return record.get("spans").items().map(readSpan);
  const resources = record.get("resourceSpans", "resource_spans", "batches");
  if (!resources.isList) return undefined;
  return resources
    .items()
    .flatMap((resource) => resource.get("scopeSpans", "scope_spans", "instrumentationLibrarySpans").items())
    .flatMap((scope) => scope.get("spans").items().map(readSpan));
}

/** OTLP wraps each value in an object whose one key is its type. */
function plainValueOf(wrapped: LogValue): unknown {
  const [type] = Object.keys(wrapped.fields);
  if (type === undefined) return wrapped.value;
  const inner = wrapped.get(type);
  if (type.startsWith("array")) return inner.get("values").items().map(plainValueOf);
  return type.startsWith("kvlist") ? plainAttributesOf(inner.get("values")) : inner.value;
}

const plainAttributesOf = (list: LogValue): Record<string, unknown> =>
  Object.fromEntries(list.items().map((pair) => [pair.get("key").asText, plainValueOf(pair.get("value"))]));

function readSpan(span: LogValue): LoggedSpan {
  const list = span.get("attributes", "tags");
  const events = span
    .get("events")
    .items()
    .map((event) => plainAttributesOf(event.get("attributes")));
  const attributes = list.replacedBy({
    ...Object.fromEntries(events.flatMap(Object.entries)),
    ...plainAttributesOf(list),
  });
  const messages = (key: string, olderPrefix: string): LogValue =>
    attributes.get(key).exists ? attributes.get(key) : list.replacedBy(messagesOfNumberedKeys(attributes, olderPrefix));
  const operation = attributes.get("gen_ai.operation.name").text;
  const input = messages("gen_ai.input.messages", "gen_ai.prompt");
  const namesModel =
    attributes.get("gen_ai.request.model").exists && !/^(embeddings|create_agent)$/.test(operation ?? "");
  const kind = KINDS_BY_OPERATION.get(operation ?? "") ?? (namesModel ? "model" : "other");
  const status = span.get("status");
  const hasFailed = /^2$|ERROR$/.test(status.get("code").asText) || attributes.fields.error === true;
  const cause =
    status.get("message").text || attributes.get("exception.message", "otel.status_description", "error.type").text;
  return {
    source: span,
    id: span.get("spanId", "span_id", "spanID").asText,
    traceId: span.get("traceId", "trace_id", "traceID").asText,
    parentId: span.get("parentSpanId", "parent_span_id").text ?? span.get("references").items()[0]?.get("spanID").text,
    sessionId: attributes.get("gen_ai.conversation.id", "session.id").text,
    title: attributes.get("gen_ai.workflow.name").text,
    kind,
    ...timesOf(span),
    agent: attributes.get("gen_ai.agent.name").text,
    input: kind === "tool" ? attributes.get("gen_ai.tool.call.arguments") : input,
    output:
      kind === "tool"
        ? attributes.get("gen_ai.tool.call.result")
        : messages("gen_ai.output.messages", "gen_ai.completion"),
    instructions: attributes.get("gen_ai.system_instructions"),
    error: hasFailed ? (cause ?? "It failed.") : undefined,
    toolName: attributes.get("gen_ai.tool.name").text ?? span.get("name", "operationName").text,
    toolCallId: attributes.get("gen_ai.tool.call.id").text,
    turn: attributes.get("offbook.turn").number,
    isSubAgent: attributes.fields["offbook.transition"] === "spawn",
    isUnused: attributes.get("offbook.unused").exists,
  };
}

/** OTLP counts in nanoseconds, and Jaeger in microseconds. */
function timesOf(span: LogValue): Pick<LoggedSpan, "startMs" | "endMs"> {
  const startMicros = span.get("startTime").number;
  if (startMicros !== undefined)
    return { startMs: startMicros / 1e3, endMs: (startMicros + (span.get("duration").number ?? 0)) / 1e3 };
  const [start, end] = [
    span.get("startTimeUnixNano", "start_time_unix_nano").number,
    span.get("endTimeUnixNano", "end_time_unix_nano").number,
  ];
  return { startMs: start && start / 1e6, endMs: end && end / 1e6 };
}

/** The older convention has a key for each field, such as `gen_ai.prompt.2.tool_calls.0.name`. */
function messagesOfNumberedKeys(attributes: LogValue, prefix: string): unknown[] | undefined {
  const groupByNumber = (fields: object, start: string): Record<string, unknown>[] => {
    const groups = new Map<number, [string, unknown][]>();
    for (const [key, value] of Object.entries(fields)) {
      const [, number, field] = (key.startsWith(start) && /^\.(\d+)\.(.+)/.exec(key.slice(start.length))) || [];
      if (field) groups.set(Number(number), [...(groups.get(Number(number)) ?? []), [field, value]]);
    }
    return [...groups].sort(([a], [b]) => a - b).map(([, entries]) => Object.fromEntries(entries));
  };
  const messages = groupByNumber(attributes.fields, prefix).map((message) => ({
    role: prefix === "gen_ai.prompt" ? "user" : "assistant",
    content: null,
    ...message,
    tool_calls: groupByNumber(message, "tool_calls"),
  }));
  return messages.length > 0 ? messages : undefined;
}
