/** A trace as the rows of a transcript. The terminal, the HTML page and the judge each only format them. */
import type {
  CallerTurn,
  CallerTurnDelivered,
  PartialDelivery,
  ProviderCalled,
  SimulatorUsageEvent,
  SpeculativeCallDiscarded,
  StepCapReached,
  ToolCalled,
  ToolReturned,
  TraceEvent,
  VoiceTimingEvent,
} from "./events.ts";
import { type ToolCall, toolCallsOf } from "./views.ts";

type TranscriptEvent = Exclude<
  TraceEvent,
  | VoiceTimingEvent
  | CallerTurnDelivered
  | PartialDelivery
  | SimulatorUsageEvent
  | ProviderCalled
  | SpeculativeCallDiscarded
  | StepCapReached
>;

/** An event, with the time at which it began. Both events of a tool call have the whole call. */
export type TranscriptRow = { seq: number; atMs: number } & (
  | Exclude<TranscriptEvent, CallerTurn | ToolCalled | ToolReturned>
  | (CallerTurn & { textWithPauses: string })
  | ((ToolCalled | ToolReturned) & { call: ToolCall })
);

const HIDDEN_EVENT_TYPES: readonly TraceEvent["type"][] = [
  "delivery",
  "bench_usage",
  "provider_call",
  "model_discarded",
  "step_cap",
  "caller_started",
  "caller_paused",
  "caller_resumed",
  "caller_sound_started",
  "partial_delivery",
  "turn_detected",
  "synthesis_ended",
  "speech_paused",
  "speech_resumed",
  "synthesis_started",
  "speech_started",
];

/** In the order of the trace, in which speech comes when it ends. */
export function transcriptRowsOf(events: readonly TraceEvent[]): TranscriptRow[] {
  const calls = new Map(toolCallsOf(events).map((call) => [call.id, call]));
  let [paused, pausedLength, pausedAtMs] = ["", 0, 0];
  return events.flatMap((event, seq) => {
    if (event.type === "caller_paused") {
      [paused, pausedLength, pausedAtMs] = [paused + event.text, pausedLength + event.text.length + 1, event.atMs];
    } else if (event.type === "caller_resumed") paused += ` [pause ${(event.atMs - pausedAtMs) / 1000}s] `;
    if (HIDDEN_EVENT_TYPES.includes(event.type)) return [];
    const atMs = event.atMs - (("durationMs" in event && event.durationMs) || 0);
    if (event.type === "caller_turn") {
      const textWithPauses = paused + event.text.slice(pausedLength);
      [paused, pausedLength] = ["", 0];
      return { ...event, seq, atMs, textWithPauses };
    }
    return { ...event, seq, atMs, call: "id" in event && event.id ? calls.get(event.id) : undefined } as TranscriptRow;
  });
}

export const inStartOrder = <Timed extends { atMs: number }>(rows: readonly Timed[]): Timed[] =>
  rows.toSorted((a, b) => a.atMs - b.atMs);
