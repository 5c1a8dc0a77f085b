import { DEFAULT_DATABASE, DEFAULT_VARIANT } from "../../engine/scenario/defaults.ts";
import type { RunRow } from "../../engine/store/record.ts";
import type { TraceEvent } from "../../engine/trace/events.ts";
import type { Failure, FailureDetail } from "../../engine/trace/failure.ts";
import { countWithNoun, shellQuote, toSingleLine, truncateText } from "../text.ts";
import { colourText, hangingIndent, joinParagraphs } from "./text.ts";
import { formatTranscriptLines, type TranscriptLine, transcriptLinesOf } from "./transcript.ts";

type RunHeadingFields = Pick<RunRow, "scenario" | "variant" | "trial" | "verdict" | "file">;

const VERDICT_LABELS = { pass: ["green", "PASS"], fail: ["red", "FAIL"], error: ["yellow", "ERROR"] } as const;
const MAX_EXCERPT_ROWS = 14;
const ROWS_AFTER_FAILURE = 3;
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

/** The caller's turn that holds `seq`, or else the last one. Each stretch of the conversation that it leaves out is counted. */
function failingTurnExcerpt(events: readonly TraceEvent[], seq: number = events.length): string[] {
  const lines = transcriptLinesOf(events);
  const isOfType = (line: TranscriptLine, type: TraceEvent["type"]): boolean => events[line.seq]?.type === type;
  const failingSeq = lines.reduce((latest, line) => (line.seq <= seq ? Math.max(latest, line.seq) : latest), 0);
  const failing = lines.findIndex((line) => line.seq === failingSeq);
  const start = Math.max(
    0,
    lines.findLastIndex((line, index) => index <= failing && isOfType(line, "caller_turn")),
  );
  const next = lines.findIndex(
    (line, index) => index > failing && (isOfType(line, "caller_turn") || isOfType(line, "ending")),
  );
  const turnEnd = next < 0 ? lines.length : next;
  // A long turn keeps its first line, and those up to a little after the failure.
  const end = Math.min(turnEnd, Math.max(start + MAX_EXCERPT_ROWS, failing + ROWS_AFTER_FAILURE + 1));
  const resume = Math.max(start + 1, end - MAX_EXCERPT_ROWS + 1);
  const shown = lines.filter((_, index) => index === start || (index >= resume && index < end));
  const [first, ...rest] = formatTranscriptLines(shown, { clipAt: MAX_TEXT_CHARS });
  const mark = (from: number, to: number, which: string): string[] => {
    const omitted = lines.slice(from, to);
    if (omitted.every(({ seq }) => isStartOrEndEvent(events[seq]))) return [];
    return [colourText("dim", `      …  ${countWithNoun(omitted.length, `${which} line`)}`)];
  };
  return [
    mark(0, start, "earlier"),
    first ?? [],
    mark(start + 1, resume, "more"),
    rest,
    mark(end, lines.length, "later"),
  ].flat();
}

/** How every conversation starts and ends, which nobody would miss. */
const isStartOrEndEvent = (event: TraceEvent | undefined): boolean =>
  event?.type === "ending" || (event?.type === "transition" && (event.kind === "start" || event.kind === "end"));

/** A command about one run, for a reader to paste. */
export function formatCommandForRun(name: "show" | "replay", runId: number | string, database: string): string {
  return `offbook ${name} ${runId}${formatDatabaseFlag(database)}`;
}

export const formatDatabaseFlag = (database: string): string =>
  database === DEFAULT_DATABASE ? "" : ` --db ${shellQuote(database)}`;
