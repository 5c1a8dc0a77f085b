import { DEFAULT_DATABASE, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunRow } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure, FailureDetail } from "../../engine/trace/failure.ts";
import { shellQuote, toSingleLine, truncateText } from "../text.ts";
import { colourText, hangingIndent, joinParagraphs } from "./text.ts";
import { formatTranscript } from "./transcript.ts";

type RunHeadingFields = Pick<RunRow, "scenario" | "variant" | "trial" | "verdict" | "file">;

const VERDICT_LABELS = { pass: ["green", "PASS"], fail: ["red", "FAIL"], error: ["yellow", "ERROR"] } as const;
const MAX_EXCERPT_ROWS = 14;
const MAX_TEXT_CHARS = 400;

export function formatRunHeading({ scenario, variant, trial, verdict, file }: RunHeadingFields): string {
  const [colour, label] = VERDICT_LABELS[verdict];
  const which = [variant !== DEFAULT_VARIANT && variant, trial > 1 && `trial ${trial}`].filter(Boolean).join(", ");
  const title = toSingleLine(which ? `${scenario} (${which})` : scenario);
  return `${colourText(["bold", colour], label)}  ${title}${file ? `   ${colourText("dim", toSingleLine(file))}` : ""}`;
}

export function formatFailureReasons(failures: readonly FailureDetail[]): string[] {
  return failures.flatMap(({ message, expected, received, stack }) => [
    hangingIndent("  ", message),
    ...(expected === undefined
      ? []
      : [colourText("green", hangingIndent("    expected  ", truncateText(expected, MAX_TEXT_CHARS)))]),
    ...(received === undefined
      ? []
      : [colourText("red", hangingIndent("    received  ", truncateText(received, MAX_TEXT_CHARS)))]),
    ...(stack === undefined ? [] : [colourText("dim", hangingIndent("    ", stack))]),
  ]);
}

/** What went wrong, the turn in which it did, and the command that shows it again. */
export function formatFailure(
  run: RunHeadingFields,
  failures: readonly Failure[],
  events: readonly TraceEvent[],
  command?: string,
): string {
  return joinParagraphs([
    [formatRunHeading(run)],
    formatFailureReasons(failures),
    failingTurnExcerpt(events, failures[0]?.seq),
    command ? [`  ${command}`] : [],
  ]);
}

/** The caller's turn that holds `seq`, or else the last one. */
function failingTurnExcerpt(events: readonly TraceEvent[], seq: number = events.length): string[] {
  const start = Math.max(
    0,
    events.findLastIndex((event, index) => index <= seq && event.type === "caller_turn"),
  );
  const next = events.findIndex(({ type }, index) => index > seq && (type === "caller_turn" || type === "ending"));
  const rows = formatTranscript(events, { start, end: next < 0 ? events.length : next, clipAt: MAX_TEXT_CHARS });
  return rows.length > MAX_EXCERPT_ROWS ? [rows[0] as string, "      …", ...rows.slice(2 - MAX_EXCERPT_ROWS)] : rows;
}

/** A command about one run, for a reader to paste. */
export function formatCommandForRun(name: "show" | "replay", runId: number | string, database: string): string {
  return `offbook ${name} ${runId}${database === DEFAULT_DATABASE ? "" : ` --db ${shellQuote(database)}`}`;
}
