import type { TraceEvent, Transition } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import { describeRoomAction } from "../../engine/trace/room-action.ts";
import { inStartOrder, type TranscriptRow, transcriptRowsOf } from "../../engine/trace/rows.ts";
import { toSingleLine, truncateText } from "../text.ts";
import { colourText, hangingIndent } from "./text.ts";

interface TranscriptLineColumns {
  /** Left out for a result that follows its call at once. */
  untimed?: boolean;
  who: string;
  text: string;
  style?: "dim" | "cyan" | "red";
}

export interface TranscriptLine extends TranscriptLineColumns {
  seq: number;
  atMs: number;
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

const ENDING_LABELS = {
  finished: ["caller", "hangs up"],
  "hang-up": ["caller", "hangs up"],
  stop: ["caller", "sends Stop"],
  agent: ["", "the agent ends the conversation"],
  failure: ["", "the conversation ends on that error"],
} as const;

/** A trace as lines of dialogue, with the stack as it moves. */
export function formatTranscript(events: readonly TraceEvent[], options: TranscriptOptions = {}): string[] {
  const { start = 0, end = events.length } = options;
  const lines = transcriptLinesOf(events).filter(({ seq }) => seq >= start && seq < end);
  return formatTranscriptLines(lines, options);
}

/** In the order in which they began. */
export function transcriptLinesOf(events: readonly TraceEvent[]): TranscriptLine[] {
  return inStartOrder(transcriptRowsOf(events)).flatMap((row) => {
    const columns = columnsOfRow(row);
    return columns ? { ...columns, seq: row.seq, atMs: row.atMs } : [];
  });
}

export function formatTranscriptLines(
  rows: readonly TranscriptLine[],
  { clipAt = Number.POSITIVE_INFINITY, nameWidth = "caller".length }: TranscriptOptions,
): string[] {
  const width = rows.reduce((widest, { who }) => Math.max(widest, toSingleLine(who).length), nameWidth);
  return rows.map(({ atMs, untimed, who, text, style }) => {
    const time = untimed ? "" : `${(atMs / 1000).toFixed(1)}s`;
    const line = hangingIndent(`${time.padStart(7)}  ${toSingleLine(who).padEnd(width)}  `, truncateText(text, clipAt));
    return style ? colourText(style, line) : line;
  });
}

function columnsOfRow(row: TranscriptRow): TranscriptLineColumns | undefined {
  switch (row.type) {
    case "transition":
      return { who: "", text: describeTransition(row), style: "cyan" };
    case "caller_turn":
      return {
        who: "caller",
        text: row.said === undefined ? row.textWithPauses : `${row.said} [heard as: ${row.textWithPauses}]`,
      };
    case "caller_sound":
      return { who: "caller", text: row.text || "(a noise)" };
    case "words_dropped":
      return { who: "", text: `(dropped "${row.text}": ${row.reason})`, style: "dim" };
    case "late_delivery":
      return { who: "", text: `(${row.agent} got the dropped "${row.text}" with the next turn)`, style: "dim" };
    case "synthesis_failed":
      return { who: row.agent, text: `synthesis error: ${row.error}`, style: "red" };
    case "speech":
      return {
        who: row.agent,
        text: row.unheard === undefined ? row.text : `${row.text} [cut off before: ${row.unheard}]`.trim(),
      };
    case "tool_call":
      return { who: row.agent, text: `${row.name}(${jsonValueToText(row.input).replace(/^\{\}$/, "")})` };
    case "tool_result": {
      const { name, error, output, seq, durationMs } = row.call;
      const untimed = seq === row.seq - 1 && durationMs === 0;
      if (untimed && error === undefined && output === undefined) return undefined;
      const result = error === undefined ? `→ ${jsonValueToText(output) || "done"}` : `error: ${error}`;
      return {
        untimed,
        who: "",
        text: untimed ? result : `${name} ${result}`,
        style: error === undefined ? "dim" : "red",
      };
    }
    case "model_request":
      return undefined;
    case "model_response":
      return row.error === undefined ? undefined : { who: "", text: `model error: ${row.error}`, style: "red" };
    case "error":
      return { who: row.agent, text: `error: ${row.message}`, style: "red" };
    case "room_action":
      return { who: "", text: `(${describeRoomAction(row)})`, style: "dim" };
    case "stack_uncertain":
      return { who: "", text: `(the stack is uncertain: ${row.reason})`, style: "dim" };
    case "playback_ended":
      return { who: "", text: "(the playback ends)", style: "dim" };
    case "ending":
      return { who: ENDING_LABELS[row.reason][0], text: `(${ENDING_LABELS[row.reason][1]})`, style: "dim" };
  }
}

function describeTransition({ kind, stack, cause, result, error }: Transition): string {
  const outcome =
    result !== undefined ? ` with ${jsonValueToText(result)}` : error === undefined ? "" : ` with the error: ${error}`;
  return `[${stack}]  ${kind}${outcome} (${cause})`;
}
