/** The calls that went through, or may have. A model may ask for anything, so no rule counts the others. */

import type { ToolReturned } from "../../trace/events.ts";
import type { Json } from "../../trace/json.ts";
import type { Run, ToolCall } from "../../trace/views.ts";

export interface PossiblySucceededCall extends Pick<ToolCall, "seq" | "name" | "agent" | "session" | "input" | "atMs"> {
  output: Json | undefined;
  endSeq: number;
  endMs: number;
  /** False if the trace does not show how it ended. */
  isCertain: boolean;
}

export function possiblySucceededCallsOf({ events }: Run<unknown>): PossiblySucceededCall[] {
  const results = new Map<number, [ToolReturned, number]>();
  events.forEach((event, seq) => {
    if (event.type === "tool_result") results.set(event.id, [event, seq]);
  });
  return events.flatMap((event, seq) => {
    if (event.type !== "tool_call") return [];
    const [result, endSeq = events.length] = results.get(event.id) ?? [];
    const isCertain = result !== undefined && !result.cancelled && result.errorKind !== "unobserved";
    if (isCertain && result.error !== undefined && result.lostOutput === undefined) return [];
    const output = result?.lostOutput === undefined ? result?.output : result.lostOutput;
    return { ...event, seq, output, endSeq, endMs: result?.atMs ?? Number.POSITIVE_INFINITY, isCertain };
  });
}
