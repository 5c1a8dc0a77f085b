/** A conversation, or a part of one, as a judge is shown it. */
import { jsonValueToText } from "../engine/trace/json.ts";
import { describeRoomAction } from "../engine/trace/room-action.ts";
import { type TranscriptRow, transcriptRowsOf } from "../engine/trace/rows.ts";
import type { Run } from "../engine/trace/views.ts";

const EARLIER_PART_HEADING = "[Earlier, for context only. Do not judge it or quote it.]";
const JUDGED_PART_HEADING = "[The part to judge.]";

export interface JudgeTranscript {
  /** All that the model is shown. */
  shown: string;
  /** The part that it judges, from which its quotes must come. */
  judged: string;
}

/** Indented, so that nothing which was said can pass for another speaker's line. */
export function formatTranscriptForJudge({ events, firstSeq = 0 }: Pick<Run, "events" | "firstSeq">): JudgeTranscript {
  const rows = transcriptRowsOf(events);
  const format = (part: TranscriptRow[]): string =>
    part.flatMap((row) => formatTranscriptLine(row)?.replace(/\r\n?|\n/g, "\n    ") ?? []).join("\n");
  const earlier = format(rows.filter(({ seq }) => seq < firstSeq));
  const judged = format(rows.filter(({ seq }) => seq >= firstSeq));
  return { shown: earlier ? [EARLIER_PART_HEADING, earlier, JUDGED_PART_HEADING, judged].join("\n") : judged, judged };
}

/** Recorded rulings quote these lines, so a change to them makes users' tapes miss. */
function formatTranscriptLine(row: TranscriptRow): string | undefined {
  switch (row.type) {
    case "caller_turn":
      return `Caller: ${row.said === undefined ? row.text : `${row.said} [misheard as: ${row.text}]`}`;
    case "caller_sound":
      return `Caller: ${row.text || "[a noise]"}`;
    case "words_dropped":
      return `The caller's words "${row.text}" were dropped: ${row.reason}`;
    case "late_delivery":
      return `The dropped words "${row.text}" reached agent ${row.agent} with the next turn`;
    case "speech":
      return row.text === "" ? undefined : `Agent ${row.agent}: ${row.text}${row.unheard ? " [cut off]" : ""}`;
    case "tool_call":
      return `Agent ${row.agent} calls ${row.name}(${jsonValueToText(row.input)})`;
    case "tool_result":
      return `Tool ${row.call.name} ${row.call.error === undefined ? `returns: ${jsonValueToText(row.output)}` : `fails: ${row.call.error}`}`;
    case "transition":
      return row.kind === "handoff" ? `Agent ${row.from} hands the caller to ${row.to}` : undefined;
    case "room_action":
      return `The app ${describeRoomAction(row)}`;
    case "ending":
      return `The conversation ends (${row.reason}).`;
    default:
      return undefined;
  }
}
