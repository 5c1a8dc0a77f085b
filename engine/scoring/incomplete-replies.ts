import type { TraceEvent } from "../trace/events.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import { incompleteReplyProblemOf } from "../trace/finish-reason.ts";

/** A failure for each reply that the provider cut off, filtered or refused, unless the framework discarded it. */
export function incompleteReplyFailures(events: readonly TraceEvent[]): Failure[] {
  const incomplete = new Map<number, { code: Failure["code"]; problem: string; seq: number }>();
  events.forEach((event, seq) => {
    const found = event.type === "model_response" && incompleteReplyProblemOf(event);
    if (found) incomplete.set(event.id, { ...found, seq });
  });
  if (incomplete.size === 0) return [];
  for (const event of events) if (event.type === "model_discarded") incomplete.delete(event.id);
  return events.flatMap((event) => {
    const found = event.type === "model_request" && incomplete.get(event.id);
    if (!found) return [];
    return createFailure(found.code, {
      message: `The reply of ${event.agent}'s model ${found.problem}.`,
      seq: found.seq,
    });
  });
}
