/** Rebuilds conversations from spans, for OpenTelemetry and Langfuse alike. Each model span repeats the history before it. */
import { readAnswer, readRequest, withoutRepeatedInput } from "./exchange.ts";
import { type LogItem, type LogThread, skippedItem } from "./log-item.ts";
import type { LogValue } from "./log-value.ts";
import type { LoggedSpan } from "./span.ts";
import { SpanThreadBuilder } from "./span-thread.ts";

/** The traces of one session are one conversation. */
export function threadsOfSpans(spans: readonly LoggedSpan[]): LogThread[] {
  const sessions = new Map(spans.flatMap(({ traceId, sessionId }) => (sessionId ? [[traceId, sessionId]] : [])));
  const unique = new Map(spans.map((span) => [`${span.traceId} ${span.id}`, span]));
  const groups = new Map<string, LoggedSpan[]>();
  for (const span of [...unique.values()].sort((a, b) => (a.startMs ?? 0) - (b.startMs ?? 0))) {
    span.parent = unique.get(`${span.traceId} ${span.parentId}`);
    const key = sessions.get(span.traceId) ?? span.traceId;
    groups
      .set(key, groups.get(key) ?? [])
      .get(key)
      ?.push(span);
  }
  return [...groups].map(([key, group]) => {
    const isFromOffbook = group.some(({ turn }) => turn !== undefined);
    return {
      title: group.find(({ title }) => title)?.title ?? (key.startsWith("#") ? undefined : key),
      // Offbook dates its spans by the batch, and not by the run's own clock.
      startedAtMs: isFromOffbook ? undefined : group.find(({ startMs }) => startMs)?.startMs,
      isExact: isFromOffbook,
      items: itemsOfSpans(group, isFromOffbook ? callerTurnsOf(group) : undefined),
    };
  });
}

/** The nearest first. */
function ancestorsOf(span: LoggedSpan): LoggedSpan[] {
  const ancestors = new Set<LoggedSpan>();
  for (let each = span.parent; each && !ancestors.has(each); each = each.parent) ancestors.add(each);
  return [...ancestors];
}

/** Where a framework and its client each have a span for one call, this keeps the innermost that has messages. */
function modelCallSpans(spans: readonly LoggedSpan[]): Set<LoggedSpan> {
  const wrappersOf = (span: LoggedSpan): LoggedSpan[] => {
    const ancestors = ancestorsOf(span);
    const tool = ancestors.findIndex(({ kind }) => kind === "tool");
    return ancestors.slice(0, tool < 0 ? undefined : tool).filter(({ kind }) => kind === "model");
  };
  const own = spans.filter(
    (span) => span.kind === "model" && (span.input.exists || !wrappersOf(span).some(({ input }) => input.exists)),
  );
  const wrappers = new Set(own.flatMap(wrappersOf));
  return new Set(own.filter((span) => !wrappers.has(span)));
}

function itemsOfSpans(spans: readonly LoggedSpan[], callerTurns: readonly LogItem[] | undefined): LogItem[] {
  const modelCalls = modelCallSpans(spans);
  const tracesWithModelCalls = new Set([...modelCalls].map(({ traceId }) => traceId));
  const thread = new SpanThreadBuilder(spans.filter(({ kind }) => kind === "tool"));
  const skipped: LogItem[] = [];
  for (const span of spans) {
    if (modelCalls.has(span)) addModelCall(thread, span, callerTurns);
    else if (!tracesWithModelCalls.has(span.traceId) && span.kind !== "tool" && span.input.exists) {
      // A trace that shows no model call may still show what went in and what came out.
      tracesWithModelCalls.add(span.traceId);
      const input = readRequest(span.input).items;
      thread.addRequest(input, span);
      thread.addToolSpansAsCalls(span.traceId);
      thread.addAnswer(withoutRepeatedInput(readAnswer(span.output), input));
    } else if (span.kind === "other" || span.kind === "model") skipped.push(skippedItem("span of no model or tool"));
  }
  if (callerTurns) thread.addCallerTurns(callerTurns);
  return [...thread.end(), ...skipped];
}

const NO_MESSAGES_PROBLEM =
  "This model call was logged without its messages. With OpenTelemetry, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true.";

/** Offbook's own export lists them on the run's span. */
function callerTurnsOf(spans: readonly LoggedSpan[]): LogItem[] {
  const root = spans.find(({ parent }) => !parent) ?? (spans[0] as LoggedSpan);
  return root.input.exists ? readRequest(root.input).items : root.source.refuse(NO_MESSAGES_PROBLEM);
}

const readInstructions = (instructions: LogValue | undefined): LogItem[] =>
  instructions?.exists
    ? readRequest(instructions.replacedBy({ system: instructions.decoded().value, messages: [] })).items
    : [];

function addModelCall(thread: SpanThreadBuilder, span: LoggedSpan, callerTurns: readonly LogItem[] | undefined): void {
  const { error, startMs, endMs } = span;
  if (!span.input.exists && error === undefined) span.source.refuse(NO_MESSAGES_PROBLEM);
  const ancestors = ancestorsOf(span);
  const boundary = ancestors.findIndex(({ kind, isSubAgent }) => kind === "tool" || isSubAgent);
  // An agent's span outside the tool is that of the caller of the tool.
  const within = ancestors.slice(0, boundary < 0 ? undefined : boundary + 1);
  const agent = span.agent ?? within.find(({ kind }) => kind === "agent")?.agent;
  const input = [...readInstructions(span.instructions), ...(span.input.exists ? readRequest(span.input).items : [])];
  const isFromSubAgent = boundary >= 0 || (!callerTurns && thread.isSideRequest(input, span)) || undefined;
  if (callerTurns) thread.addCallerTurns(callerTurns.slice(0, span.turn));
  if (isFromSubAgent || callerTurns) thread.addResults(input);
  else thread.addRequest(input, span);
  if (!isFromSubAgent) thread.setLeader(agent, input);
  if (span.isUnused) {
    thread.addAnswer([skippedItem("cancelled model call")]);
    return;
  }
  if (!span.output.exists && error === undefined) span.source.refuse("This model call was logged without its answer.");
  const answer: LogItem[] =
    error === undefined ? readAnswer(span.output) : [{ role: "assistant", text: "", calls: [], error }];
  const latencyMs = startMs === undefined || endMs === undefined ? undefined : Math.max(0, Math.round(endMs - startMs));
  thread.addAnswer(answer, { agent, isFromSubAgent, latencyMs });
}
