/** A conversation that happened, from a log or a trace: what the caller said, and what the model answered. */

import type { ProviderMessage } from "../engine/formats/openai.ts";
import type { TraceEvent, Usage } from "../engine/trace/events.ts";
import { type Json, parseToolArgumentsOrText } from "../engine/trace/json.ts";
import { modelCallsOf } from "../engine/trace/model-calls.ts";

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

export function recordingOfMessages(
  messages: readonly (ProviderMessage & Pick<RecordedResponse, "latencyMs" | "usage">)[],
): Recording {
  const recording: Recording = { instructions: "", opening: [], turns: [] };
  let awaited = new Set<RecordedCall>();
  let previous: ProviderMessage["role"] | undefined;
  for (const message of messages) {
    const responses = recording.turns.at(-1)?.responses ?? recording.opening;
    if (message.role === "system") recording.instructions = joinNonBlankLines(recording.instructions, message.text);
    else if (message.role === "user") recording.turns.push({ text: message.text, responses: [] });
    else if (message.role === "tool") {
      // Logs reuse ids or leave them out, and then results come in the order of the calls.
      const call = findCallById(awaited, message.id) ?? awaited.values().next().value;
      if (call && awaited.delete(call)) call.result = message.text;
    } else if (message.role === "assistant") {
      const { text, latencyMs, usage } = message;
      if (!message.isPart || previous !== "assistant") {
        responses.push({ text, calls: [], latencyMs, usage });
        awaited = new Set();
      }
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

function findCallById(calls: Iterable<RecordedCall>, id: string | undefined): RecordedCall | undefined {
  for (const call of calls) if (call.id === id) return call;
  return undefined;
}

export function recordingOfTrace(events: readonly TraceEvent[]): Recording {
  const recording: Recording = { instructions: "", opening: [], turns: [] };
  const calls = new Map(modelCallsOf(events).map((call) => [call.seq, call]));
  for (const [seq, event] of events.entries()) {
    if (event.type === "caller_turn") recording.turns.push({ text: event.text, responses: [] });
    const { agent, response, discarded } = calls.get(seq) ?? {};
    if (!response || response.cancelled || discarded) continue;
    const made = (response.calls ?? []).map(({ name, input }) => ({ name, input }));
    (recording.turns.at(-1)?.responses ?? recording.opening).push({
      agent,
      text: response.text ?? "",
      calls: made,
      error: response.error,
    });
  }
  return recording;
}
