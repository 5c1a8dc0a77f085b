import { DEFAULT_DATABASE, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunRow } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure, FailureDetail } from "../../engine/trace/failure.ts";
import { clip, oneLine, shellWord } from "../text.ts";
import { hangingIndent, paint, paragraphs } from "./text.ts";
import { formatTranscript } from "./transcript.ts";

type Heading = Pick<RunRow, "scenario" | "variant" | "trial" | "verdict" | "file">;

const VERDICT_LABELS = { pass: ["green", "PASS"], fail: ["red", "FAIL"], error: ["yellow", "ERROR"] } as const;
const MOST_ROWS = 14;
const LONGEST_TEXT = 400;

export function formatHeading({ scenario, variant, trial, verdict, file }: Heading): string {
  const [colour, label] = VERDICT_LABELS[verdict];
  const which = [variant !== DEFAULT_VARIANT && variant, trial > 1 && `trial ${trial}`].filter(Boolean).join(", ");
  const title = oneLine(which ? `${scenario} (${which})` : scenario);
  return `${paint(["bold", colour], label)}  ${title}${file ? `   ${paint("dim", oneLine(file))}` : ""}`;
}

export function formatReasons(failures: readonly FailureDetail[]): string[] {
  return failures.flatMap(({ message, expected, received, stack }) => [
    hangingIndent("  ", message),
    ...(expected === undefined ? [] : [paint("green", hangingIndent("    expected  ", clip(expected, LONGEST_TEXT)))]),
    ...(received === undefined ? [] : [paint("red", hangingIndent("    received  ", clip(received, LONGEST_TEXT)))]),
    ...(stack === undefined ? [] : [paint("dim", hangingIndent("    ", stack))]),
  ]);
}

/** What went wrong, the turn in which it did, and the command that shows it again. */
export function formatFailure(
  run: Heading,
  failures: readonly Failure[],
  events: readonly TraceEvent[],
  command?: string,
): string {
  return paragraphs([
    [formatHeading(run)],
    formatReasons(failures),
    excerpt(events, failures[0]?.seq),
    command ? [`  ${command}`] : [],
  ]);
}

/** The caller's turn that holds `seq`, or else the last one. */
function excerpt(events: readonly TraceEvent[], seq: number = events.length): string[] {
  const start = Math.max(
    0,
    events.findLastIndex((event, index) => index <= seq && event.type === "caller_turn"),
  );
  const next = events.findIndex(({ type }, index) => index > seq && (type === "caller_turn" || type === "ending"));
  const rows = formatTranscript(events, { start, end: next < 0 ? events.length : next, clipAt: LONGEST_TEXT });
  return rows.length > MOST_ROWS ? [rows[0] as string, "      …", ...rows.slice(2 - MOST_ROWS)] : rows;
}

/** A command about one run, for a reader to paste. */
export function runCommand(name: "show" | "replay", runId: number | string, database: string): string {
  return `offbook ${name} ${runId}${database === DEFAULT_DATABASE ? "" : ` --db ${shellWord(database)}`}`;
}
