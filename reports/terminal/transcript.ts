import type { TraceEvent, Transition } from "../../engine/trace/events.ts";
import { asText } from "../../engine/trace/json.ts";
import { type ToolCall, toolCallsOf } from "../../engine/trace/views.ts";
import { clip, oneLine } from "../text.ts";
import { hang, paint } from "./text.ts";

interface Row {
  atMs: number;
  who: string;
  text: string;
  style?: "dim" | "cyan" | "red";
}

export interface TranscriptOptions {
  /** The events to show: from `start` up to, but without, `end`. */
  start?: number;
  end?: number;
  /** Longer text is cut short. */
  clipAt?: number;
  /** The least width of the speakers' column, for a transcript that is printed in parts. */
  nameWidth?: number;
}

const ENDINGS = {
  finished: ["caller", "hangs up"],
  "hang-up": ["caller", "hangs up"],
  stop: ["caller", "sends Stop"],
  agent: ["", "the agent ends the conversation"],
  failure: ["", "the conversation ends on that error"],
} as const;

/** A trace as lines of dialogue, with the stack as it moves. */
export function formatTranscript(events: readonly TraceEvent[], options: TranscriptOptions = {}): string[] {
  const { start = 0, end = events.length, clipAt = Number.POSITIVE_INFINITY, nameWidth = "caller".length } = options;
  const calls = new Map(toolCallsOf(events).map((call) => [call.id, call]));
  const rows = events.slice(start, end).flatMap((event, index) => rowOf(event, events[start + index - 1], calls) ?? []);
  const width = rows.reduce((widest, { who }) => Math.max(widest, oneLine(who).length), nameWidth);
  return rows.map(({ atMs, who, text, style }) => {
    const time = Number.isNaN(atMs) ? "" : `${(atMs / 1000).toFixed(1)}s`;
    const line = hang(`${time.padStart(7)}  ${oneLine(who).padEnd(width)}  `, clip(text, clipAt));
    return style ? paint(style, line) : line;
  });
}

function rowOf(event: TraceEvent, previous: TraceEvent | undefined, calls: Map<number, ToolCall>): Row | undefined {
  const { atMs } = event;
  switch (event.type) {
    case "transition":
      return { atMs, who: "", text: describeTransition(event), style: "cyan" };
    case "caller_turn":
      return { atMs: atMs - (event.durationMs ?? 0), who: "caller", text: event.text };
    case "speech": {
      const text = event.unheard === undefined ? event.text : `${event.text} [cut off before: ${event.unheard}]`.trim();
      return { atMs: atMs - (event.durationMs ?? 0), who: event.agent, text };
    }
    case "tool_call":
      return { atMs, who: event.agent, text: `${event.name}(${asText(event.input).replace(/^\{\}$/, "")})` };
    case "tool_result": {
      const follows = previous?.type === "tool_call" && previous.id === event.id && previous.atMs === atMs;
      const error = event.cancelled ? "cancelled" : event.error;
      if (follows && error === undefined && event.output === undefined) return undefined;
      const result = error === undefined ? `→ ${asText(event.output) || "done"}` : `error: ${error}`;
      const text = follows ? result : `${calls.get(event.id)?.name} ${result}`;
      return { atMs: follows ? Number.NaN : atMs, who: "", text, style: error === undefined ? "dim" : "red" };
    }
    case "model_response":
      return event.error === undefined
        ? undefined
        : { atMs, who: "", text: `model error: ${event.error}`, style: "red" };
    case "error":
      return { atMs, who: event.agent, text: `error: ${event.message}`, style: "red" };
    case "ending":
      return { atMs, who: ENDINGS[event.reason][0], text: `(${ENDINGS[event.reason][1]})`, style: "dim" };
    default:
      return undefined;
  }
}

function describeTransition({ kind, stack, cause, result, error }: Transition): string {
  const outcome =
    result !== undefined ? ` with ${asText(result)}` : error === undefined ? "" : ` with the error: ${error}`;
  return `[${stack}]  ${kind}${outcome} (${cause})`;
}
