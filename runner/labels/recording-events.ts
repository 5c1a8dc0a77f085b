import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import type { RecordedResponse, Recording } from "../../simulators/recording.ts";

const UNNAMED_AGENT = "assistant";

/** Those events of a logged conversation that a judge is shown. They have no times, and no ending. */
export function judgedEventsOf({ opening, turns }: Recording): TraceEvent[] {
  const events: TraceEvent[] = [];
  const [atMs, session] = [0, MAIN_SESSION_ID];
  const addResponse = ({
    agent = UNNAMED_AGENT,
    text,
    calls,
    isFromSubAgent,
    handoffs = [],
  }: RecordedResponse): void => {
    if (!isFromSubAgent) events.push({ type: "speech", atMs, agent, text });
    for (const { name, input, result, failed } of calls) {
      const id = events.length + 1;
      events.push({ type: "tool_call", atMs, id, session, agent, name, input });
      if (failed) events.push({ type: "tool_result", atMs, id, error: result ?? "" });
      else if (result !== undefined) events.push({ type: "tool_result", atMs, id, output: result });
    }
    for (const [index, to] of handoffs.entries()) {
      const from = handoffs[index - 1] ?? agent;
      events.push({ type: "transition", atMs, session, kind: "handoff", from, to, stack: to, cause: "log" });
    }
  };
  opening.forEach(addResponse);
  for (const [index, { text, responses }] of turns.entries()) {
    events.push({ type: "caller_turn", atMs, turn: index + 1, text });
    responses.forEach(addResponse);
  }
  return events;
}
