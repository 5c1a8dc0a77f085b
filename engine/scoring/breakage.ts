/** The failures that show before a conversation is graded, and that nothing later can make good. */

import type { Scope } from "../host/scope.ts";
import type { TraceEvent } from "../trace/events.ts";
import { compareFailuresCauseFirst, type Failure } from "../trace/failure.ts";
import { incompleteReplyProblemOf } from "../trace/finish-reason.ts";
import { runFromEvents } from "../trace/views.ts";
import type { Expectation } from "./expect/schema.ts";
import { withExpectFailureHint } from "./expected-failures.ts";
import { completionFailures } from "./scorers.ts";
import { toolFailures } from "./tool-failures.ts";

const mayIndicateFailure = (event: TraceEvent): boolean =>
  event.type === "error" ||
  event.type === "step_cap" ||
  (event.type === "tool_result" && event.errorKind !== undefined) ||
  (event.type === "model_response" && Boolean(incompleteReplyProblemOf(event)));

/** `stopped`, and those from the event `firstSeq` on that `expect` does not excuse. */
export function unexcusedFailuresFrom(
  firstSeq: number,
  scope: Scope,
  stopped: Failure | undefined,
  expect: Expectation = {},
): Failure[] {
  const { events } = scope.trace;
  if (!stopped && !events.slice(firstSeq).some(mayIndicateFailure)) return [];
  const conversation = { run: runFromEvents(events, undefined), stopped };
  const excused: readonly string[] = expect.failures ?? [];
  return [...completionFailures(conversation, scope), ...toolFailures(conversation, scope, expect)]
    .filter((found) => found === stopped || ((found.seq ?? firstSeq) >= firstSeq && !excused.includes(found.code)))
    .map(withExpectFailureHint)
    .sort(compareFailuresCauseFirst);
}
