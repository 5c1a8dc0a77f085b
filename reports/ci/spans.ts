/** A run as spans, named and described as OpenTelemetry's semantic conventions for generative AI ask. */
import type { Score } from "../../engine/scoring/grade.ts";
import type { StoredRunSummary } from "../../engine/store/record.ts";
import { type AgentSpan, agentSpansOf } from "../../engine/trace/agent-spans.ts";
import type { ModelRequested, ModelResponded, TraceEvent } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../engine/trace/model-calls.ts";
import type { Message } from "../../engine/trace/thread.ts";
import { type ToolCall, toolCallsOf } from "../../engine/trace/views.ts";
import { customScoresOf } from "../score-text.ts";
import { otelProviderName } from "./provider-name.ts";

/** A plain number is an integer. */
export type SpanAttributes = Record<string, string | number | { double: number } | undefined>;

export interface Span {
  /** Unique in its run, and never 0. */
  id: number;
  parent: number | undefined;
  name: string;
  kind: "internal" | "client";
  startMs: number;
  endMs: number;
  attributes: SpanAttributes;
  error: string | undefined;
  /** Each happens at the span's end. */
  events?: SpanEvent[];
}

export interface SpanEvent {
  name: string;
  attributes: SpanAttributes;
}

interface SpanOptions {
  conversationId: string;
  /** Whether to include messages, instructions, and tools' arguments and results. */
  withContent: boolean;
}

type SpanContent = Pick<Span, "name" | "kind" | "endMs" | "attributes" | "error">;

const ROOT_SPAN_ID = 1;
const spanIdOfEvent = (seq: number): number => ROOT_SPAN_ID + 1 + seq;

export function* spansOfRun(
  run: StoredRunSummary,
  events: readonly TraceEvent[],
  options: SpanOptions,
): Generator<Span> {
  const { agentSpans, owners } = agentSpansOf(events);
  const atMs = (seq: number): number => events[seq]?.atMs ?? 0;
  const span = (seq: number, parent: AgentSpan | undefined, work: SpanContent): Span => {
    work.attributes["gen_ai.conversation.id"] = options.conversationId;
    if (work.error !== undefined) work.attributes["error.type"] = "_OTHER";
    return Object.assign(work, {
      id: spanIdOfEvent(seq),
      parent: parent ? spanIdOfEvent(parent.seq) : ROOT_SPAN_ID,
      startMs: atMs(seq),
    });
  };
  const root = rootSpan(run, options);
  const callerTurns = events.filter((event) => event.type === "caller_turn");
  if (options.withContent) {
    const said = callerTurns.map(({ text }) => toGenAiMessage({ role: "user", text }));
    root.attributes["gen_ai.input.messages"] = JSON.stringify(said);
  }
  yield root;
  for (const agentSpan of agentSpans)
    yield span(agentSpan.seq, agentSpan.parent, agentSpanContent(agentSpan, atMs(agentSpan.endSeq)));
  const turnSeqs = events.flatMap(({ type }, seq) => (type === "caller_turn" ? [seq] : []));
  let turn = 0;
  for (const call of modelCallsOf(events)) {
    const work = modelSpanContent(call, run.virtualMs);
    while ((turnSeqs[turn] ?? call.seq) < call.seq) turn++;
    work.attributes["offbook.turn"] = turn;
    if (call.discarded || !call.response || call.response.cancelled) work.attributes["offbook.unused"] = 1;
    if (options.withContent)
      Object.assign(work.attributes, messageAttributes(events[call.seq] as ModelRequested, call.response));
    yield span(call.seq, owners.get(call.seq), work);
  }
  for (const call of toolCallsOf(events))
    yield span(call.seq, owners.get(call.seq), toolSpanContent(call, run.virtualMs, options));
}

function rootSpan(run: StoredRunSummary, { conversationId }: SpanOptions): Span {
  const { id, scenario, variant, trial, seed, file, verdict, reason, digest, virtualMs } = run;
  return {
    id: ROOT_SPAN_ID,
    parent: undefined,
    name: `invoke_workflow ${scenario}`,
    kind: "internal",
    startMs: 0,
    endMs: virtualMs,
    error: verdict === "pass" ? undefined : (reason ?? verdict),
    events: customScoresOf(run.summary.scores).map(evaluationEvent),
    attributes: {
      "gen_ai.operation.name": "invoke_workflow",
      "gen_ai.workflow.name": scenario,
      "gen_ai.conversation.id": conversationId,
      "test.suite.name": file ?? undefined,
      "test.case.name": scenario,
      "test.case.result.status": verdict,
      "error.type": run.summary.failures[0]?.kind,
      "offbook.run.id": id,
      "offbook.variant": variant,
      "offbook.trial": trial,
      "offbook.seed": seed,
      "offbook.digest": digest,
    },
  };
}

function evaluationEvent({ name, value, pass, reason }: Score): SpanEvent {
  return {
    name: "gen_ai.evaluation.result",
    attributes: {
      "gen_ai.evaluation.name": name,
      "gen_ai.evaluation.score.value": value === null ? undefined : { double: value },
      "gen_ai.evaluation.score.label": pass === undefined ? undefined : pass ? "pass" : "fail",
      "gen_ai.evaluation.explanation": reason || undefined,
      "error.type": value === null ? "_OTHER" : undefined,
    },
  };
}

function agentSpanContent({ agent, kind, error }: AgentSpan, endMs: number): SpanContent {
  const attributes = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": agent,
    "offbook.transition": kind,
  };
  return { name: `invoke_agent ${agent}`, kind: "internal", endMs, attributes, error };
}

function modelSpanContent({ agent, response }: ModelCall, lastMs: number): SpanContent {
  const usage = response?.usage;
  const [, provider = "offbook", model] = usage?.model?.match(/^(?:([^/]+)\/)?(.+)$/s) ?? [];
  return {
    name: model ? `chat ${model}` : "chat",
    kind: "client",
    endMs: response?.atMs ?? lastMs,
    error: response?.error,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": otelProviderName(provider),
      "gen_ai.request.model": model,
      "gen_ai.agent.name": agent,
      "gen_ai.usage.input_tokens": usage?.inputTokens,
      "gen_ai.usage.cache_read.input_tokens": usage?.cachedTokens,
      "gen_ai.usage.output_tokens": usage?.outputTokens,
      "offbook.usage.source": usage?.source,
      "offbook.cost_usd": usage?.costUsd === undefined ? undefined : { double: usage.costUsd },
      "offbook.latency.source": response?.measured ? "measured" : "modelled",
    },
  };
}

function toolSpanContent(call: ToolCall, lastMs: number, { withContent }: SpanOptions): SpanContent {
  const { id, name, agent, input, output, error, atMs, durationMs } = call;
  return {
    name: `execute_tool ${name}`,
    kind: "internal",
    endMs: durationMs === undefined ? lastMs : atMs + durationMs,
    error,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": String(id),
      "gen_ai.agent.name": agent,
      "gen_ai.tool.call.arguments": withContent ? jsonValueToText(input) : undefined,
      "gen_ai.tool.call.result": withContent && output !== undefined ? jsonValueToText(output) : undefined,
    },
  };
}

/** Like the trace, it gives only what is new in a request: whole histories would grow with the square of the talk. */
function messageAttributes(
  { instructions, keep, add }: ModelRequested,
  response: ModelResponded | undefined,
): SpanAttributes {
  const answered = response && response.error === undefined && !response.cancelled;
  const answer = answered && {
    ...toGenAiMessage({ role: "assistant", text: response.text ?? "", calls: response.calls }),
    finish_reason: response.calls?.length ? "tool_call" : (response.finishReason ?? "stop").replace("-", "_"),
  };
  return {
    "gen_ai.system_instructions": instructions ? JSON.stringify([{ type: "text", content: instructions }]) : undefined,
    "gen_ai.input.messages": JSON.stringify(add.map(toGenAiMessage)),
    "offbook.input.earlier_messages": keep,
    "gen_ai.output.messages": answer ? JSON.stringify([answer]) : undefined,
  };
}

function toGenAiMessage(message: Message): { role: string; parts: object[] } {
  const { role, text } = message;
  if (role === "tool")
    return { role, parts: [{ type: "tool_call_response", id: String(message.call), response: text }] };
  const calls = role === "assistant" ? (message.calls ?? []) : [];
  return {
    role,
    parts: [
      ...(text ? [{ type: "text", content: text }] : []),
      ...calls.map(({ id, name, input }) => ({ type: "tool_call", id: String(id), name, arguments: input })),
    ],
  };
}
