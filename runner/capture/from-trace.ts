import { type Adapter, hasCapability } from "../../engine/host/adapter.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import { stackSequenceOf, toolCallsOf } from "../../engine/trace/views.ts";
import { allRecordedResponses, recordingOfTrace } from "../../simulators/recording.ts";
import { modelScriptsByAgent, type ScenarioData } from "./scenario-file.ts";

/** What the model said as its script, and what the agents did as what is expected of them. */
export function scriptAndExpectations(events: readonly TraceEvent[], adapter: Adapter): ScenarioData {
  const calls = toolCallsOf(events)
    .filter(({ session, errorKind }) => session === MAIN_SESSION_ID && errorKind !== "unobserved")
    // A call that still waits for its task will be cancelled by the hang-up.
    .map(({ name, error, durationMs }) => ({ name, error: error !== undefined || durationMs === undefined }));
  const stacks = stackSequenceOf(events);
  // Sub-agents that run side by side finish in an order that depends on how long their model took.
  const path = subAgentsOverlap(events) ? { reaches: [...new Set(stacks)], stack: stacks.at(-1) } : { stack: stacks };
  const expect = {
    ...(!events.some(({ type }) => type === "stack_uncertain") && path),
    ...(calls.length > 0 && hasCapability(adapter, "observesToolCalls") && { calls }),
  };
  return {
    model: hasCapability(adapter, "replacesModel")
      ? modelScriptsByAgent(allRecordedResponses(recordingOfTrace(events)))
      : undefined,
    expect: Object.keys(expect).length > 0 ? expect : undefined,
  };
}

function subAgentsOverlap(events: readonly TraceEvent[]): boolean {
  const moves = events.filter((event) => event.type === "transition");
  return moves.some(({ kind, session }, index) => kind === "spawn" && moves[index + 1]?.session !== session);
}
