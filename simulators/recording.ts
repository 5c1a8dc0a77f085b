/** A conversation that happened, from a log or a trace: what the caller said, and what the model answered. */

import type { ProviderMessage } from "../engine/formats/openai.ts";
import type { TraceEvent, Usage } from "../engine/trace/events.ts";
import { type Json, jsonValueToText, parseToolArgumentsOrText } from "../engine/trace/json.ts";
import { modelCallsOf } from "../engine/trace/model-calls.ts";
import { type ToolCall, toolCallsOf } from "../engine/trace/views.ts";

export interface RecordedCall {
  id?: string;
  name: string;
  input: Json;
  /** What the model was told: the tool's output, or its error if it `failed`. Unset if the log has none. */
  result?: string;
  /** Unset if the log's format does not say. */
  failed?: boolean;
  durationMs?: number;
}

export interface RecordedResponse {
  /** Unset if the log does not say whose model it was. */
  agent?: string;
  /** The response of a sub-agent, whose text the caller did not hear. It follows the response that called it. */
  isFromSubAgent?: true;
  /** The agents that took over from `agent` after this response, in order. */
  handoffs?: string[];
  text: string;
  calls: RecordedCall[];
  error?: string;
  latencyMs?: number;
  usage?: Usage;
}

export interface Recording {
  instructions: string;
  /** The responses before the caller's first words. */
  opening: RecordedResponse[];
  turns: { text: string; responses: RecordedResponse[] }[];
}

export const joinNonBlankLines = (...texts: string[]): string => texts.filter((text) => text.trim() !== "").join("\n");

export const allRecordedResponses = ({ opening, turns }: Recording): RecordedResponse[] => [
  ...opening,
  ...turns.flatMap((turn) => turn.responses),
];

/** A message with whatever else its log says of it, or a change of the agent that leads. */
export type RecordedMessage =
  | (ProviderMessage &
      Omit<RecordedResponse, "text" | "calls" | "handoffs"> &
      Pick<RecordedCall, "failed" | "durationMs">)
  | { role: "handoff"; agent: string };

/** `onUnpairedResult` is called for each result that has no call. */
export function recordingOfMessages(messages: readonly RecordedMessage[], onUnpairedResult?: () => void): Recording {
  const recording: Recording = { instructions: "", opening: [], turns: [] };
  const awaited = new AwaitedCalls();
  let previous: RecordedMessage["role"] | undefined;
  let leader: string | undefined;
  let latest: RecordedResponse | undefined;
  for (const message of messages) {
    const responses = recording.turns.at(-1)?.responses ?? recording.opening;
    if (message.role === "system") recording.instructions = joinNonBlankLines(recording.instructions, message.text);
    else if (message.role === "user") recording.turns.push({ text: message.text, responses: [] });
    else if (message.role === "handoff") {
      if (latest && message.agent !== leader) latest.handoffs = [...(latest.handoffs ?? []), message.agent];
      leader = message.agent;
    } else if (message.role === "tool") {
      const call = awaited.take(message.id, message.name);
      if (call) Object.assign(call, { result: message.text, failed: message.failed, durationMs: message.durationMs });
      else onUnpairedResult?.();
    } else if (message.role === "assistant") {
      const { text, agent = leader, isFromSubAgent, error, latencyMs, usage } = message;
      if (!message.isPart || previous !== "assistant" || latest?.error !== undefined) {
        const response = { agent: isFromSubAgent ? message.agent : agent, isFromSubAgent, text, calls: [] };
        responses.push({ ...response, error, latencyMs, usage });
        awaited.beginResponse();
      }
      if (!isFromSubAgent) latest = responses.at(-1);
      for (const { id, name, arguments: input } of message.calls) {
        const call = { id, name, input: parseToolArgumentsOrText(input) };
        responses.at(-1)?.calls.push(call);
        awaited.add(call);
      }
    }
    if (message.role !== "none" && message.role !== "system") previous = message.role;
  }
  return recording;
}

/** The calls that have no result yet. One that started a task gets its result many responses later. */
class AwaitedCalls {
  #ofLatestResponse = new Set<RecordedCall>();
  readonly #byId = new Map<string, RecordedCall>();

  beginResponse(): void {
    this.#ofLatestResponse = new Set();
  }

  add(call: RecordedCall): void {
    this.#ofLatestResponse.add(call);
    if (call.id) this.#byId.set(call.id, call);
  }

  /** Logs reuse ids or leave them out, and then results come in the order of the calls. */
  take(id: string | undefined, name: string | undefined): RecordedCall | undefined {
    const call =
      this.#findLatest((each) => Boolean(id) && each.id === id) ??
      this.#byId.get(id ?? "") ??
      this.#findLatest((each) => each.name === name) ??
      this.#findLatest(() => true);
    if (!call) return undefined;
    this.#ofLatestResponse.delete(call);
    this.#byId.delete(call.id ?? "");
    return call;
  }

  #findLatest(matches: (call: RecordedCall) => boolean): RecordedCall | undefined {
    for (const call of this.#ofLatestResponse) if (matches(call)) return call;
    return undefined;
  }
}

export function recordingOfTrace(events: readonly TraceEvent[]): Recording {
  const recording: Recording = { instructions: "", opening: [], turns: [] };
  const calls = new Map(modelCallsOf(events).map((call) => [call.seq, call]));
  const toolCalls = new Map(toolCallsOf(events).map((call) => [call.id, call]));
  for (const [seq, event] of events.entries()) {
    if (event.type === "caller_turn") recording.turns.push({ text: event.text, responses: [] });
    const { agent, response, discarded } = calls.get(seq) ?? {};
    if (!response || response.cancelled || discarded) continue;
    const made = (response.calls ?? []).map(({ id, name, input }) => ({
      name,
      input,
      ...outcomeOf(toolCalls.get(id)),
    }));
    (recording.turns.at(-1)?.responses ?? recording.opening).push({
      agent,
      text: response.text ?? "",
      calls: made,
      error: response.error,
    });
  }
  return recording;
}

/** Empty for a call whose own outcome the trace does not show. */
function outcomeOf(call: ToolCall | undefined): Pick<RecordedCall, "result" | "failed"> {
  const { output, error, errorKind, durationMs } = call ?? {};
  if (durationMs === undefined || [errorKind, error].includes("cancelled") || errorKind === "unobserved") return {};
  return { result: error ?? jsonValueToText(output ?? null), failed: error !== undefined };
}
