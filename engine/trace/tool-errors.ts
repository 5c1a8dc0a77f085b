import { isInvalidToolCall, type TraceEvent } from "./events.ts";

/** The tool errors that do not fail a run. */
export interface ToolErrorCounts {
  refusals: number;
  /** Those of a live, taped or recorded model. */
  badCalls: number;
}

export function toolErrorCountsOf(events: readonly TraceEvent[]): ToolErrorCounts | undefined {
  let [refusals, badCalls] = [0, 0];
  for (const event of events) {
    if (event.type !== "tool_result" || event.error === undefined) continue;
    if (!event.errorKind) refusals++;
    else if (isInvalidToolCall(event) && !event.scripted) badCalls++;
  }
  return refusals + badCalls > 0 ? { refusals, badCalls } : undefined;
}
