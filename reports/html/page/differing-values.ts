/** Two long values at which runs part may look alike in their rows, so their difference is shown by itself. */
import stableStringify from "safe-stable-stringify";
import type { TraceEvent } from "../../../engine/trace/events.ts";
import type { Json } from "../../../engine/trace/json.ts";
import type { PageRun } from "../data.ts";
import { parsedIfJson } from "./compared-actions.ts";
import { type DomChild, el } from "./dom.ts";
import { traceEventsOfRun } from "./report-data.ts";
import { MAX_INLINE_VALUE_CHARS } from "./value.ts";
import { wordDiffLegend, wordDiffView } from "./word-diff.ts";

export function differingValuesView(left: PageRun, right: PageRun, seqs: readonly (number | undefined)[]): DomChild {
  const [ours, theirs] = [left, right].map((run, side) => diffableValueAt(traceEventsOfRun(run), seqs[side]));
  if (!ours || !theirs || ours.of !== theirs.of || ours.text === theirs.text) return undefined;
  if (Math.max(ours.text.length, theirs.text.length) <= MAX_INLINE_VALUE_CHARS) return undefined;
  return el("div", "card parted-values", wordDiffLegend(left, right), wordDiffView(ours.text, theirs.text));
}

/** Only values that are `of` the same thing are worth a diff. */
function diffableValueAt(events: readonly TraceEvent[], seq: number = -1): { of: string; text: string } | undefined {
  const event = events[seq];
  const value = event && parsedIfJson(valueOfEvent(event, events));
  if (!event || value === undefined) return undefined;
  const text = typeof value === "string" ? value : (stableStringify(value) ?? "");
  return { of: event.type === "tool_call" ? `call to ${event.name}` : event.type, text };
}

function valueOfEvent(event: TraceEvent, events: readonly TraceEvent[]): Json | undefined {
  switch (event.type) {
    case "tool_call":
      return event.input;
    case "tool_result":
      return event.error ?? event.output;
    case "transition":
      return event.error ?? event.result;
    case "model_request":
      return events.filter((each) => each.type === "model_response").find(({ id }) => id === event.id)?.text;
    default:
      return "text" in event ? event.text : undefined;
  }
}
