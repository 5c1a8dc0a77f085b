/** What goes wrong with tools that no expectation needs to ask about: bugs, bad and dropped calls, caps, missed faults. */

import type { Scope } from "../host/scope.ts";
import { errorMessageOf } from "../input/errors.ts";
import { userStackFrames } from "../input/user-frames.ts";
import { isInvalidToolCall, type StepCapReached, type TraceEvent } from "../trace/events.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import type { ToolCall } from "../trace/views.ts";
import { expectedErrorPredicate } from "./expect/calls.ts";
import type { Expectation } from "./expect/schema.ts";
import type { FinishedConversation, Scorer } from "./grade.ts";

export const toolScorer = (expect: Expectation = {}): Scorer => ({
  name: "tools",
  partial: true,
  score(conversation, scope) {
    const { stopped } = conversation;
    const failures = toolFailures(conversation, scope, expect);
    const missed = stopped ? [] : scope.missedFaults.flatMap((describe) => describe());
    failures.push(...missed.map((message) => createFailure("script.fault-missed", { message })));
    return stopped && failures.length === 0 ? null : failures;
  },
});

export function toolFailures(
  { run, stopped }: Pick<FinishedConversation, "run" | "stopped">,
  { toolBugs }: Scope,
  expect: Expectation,
): Failure[] {
  const failures: Failure[] = [];
  let calls: Map<number, ToolCall> | undefined;
  let isExpected: ((call: ToolCall) => boolean) | undefined;
  // After the bench has stopped a run, the tools' errors may be only its effects.
  const last = stopped?.kind === "bench" ? (stopped.seq ?? -1) : run.events.length;
  run.events.forEach((event, seq) => {
    if (seq > last) return;
    if (event.type === "step_cap") failures.push(stepCapFailure(event, seq, run.events));
    if (event.type !== "tool_result") return;
    // A tool may crash after its call was recorded as cancelled or timed out.
    const errorKind = toolBugs.has(event.id) ? "bug" : event.errorKind;
    if (!errorKind) return;
    if (isInvalidToolCall(event) && !event.scripted) return;
    calls ??= new Map(run.toolCalls.map((call) => [call.id, call]));
    const call = calls.get(event.id) as ToolCall;
    const found = callFailure({ ...call, errorKind }, seq, toolBugs.get(call.id));
    isExpected ??= expectedErrorPredicate(expect, run);
    if (found && !isExpected(call)) failures.push(found);
  });
  return failures;
}

function callFailure({ name, agent, error, errorKind }: ToolCall, seq: number, thrown: unknown): Failure | undefined {
  const remedy = `If that is intended, expect it: calls: { name: ${JSON.stringify(name)}, error: true }.`;
  switch (errorKind) {
    case "bug": {
      const cause = thrown === undefined ? error : `${(thrown as Error).name}: ${errorMessageOf(thrown)}`;
      const message = `The tool ${name} is broken. ${cause}\n${remedy}`;
      return createFailure("agent.tool-bug", { message, seq, stack: userStackFrames(thrown) });
    }
    case "unknown-tool": {
      const message = `The script calls ${name}, but ${agent} was offered no such tool.\n${remedy}`;
      return createFailure("agent.bad-call", { message, seq });
    }
    case "invalid-input": {
      const message = `The script calls ${name} with arguments that its schema refuses: ${error}\n${remedy}`;
      return createFailure("agent.bad-call", { message, seq });
    }
    case "dropped":
      return createFailure("agent.call-dropped", { message: `The model of ${agent} called ${name}. ${error}`, seq });
    default:
      return undefined;
  }
}

function stepCapFailure(
  { session, agent, steps }: StepCapReached,
  seq: number,
  events: readonly TraceEvent[],
): Failure {
  const counts = new Map<string, number>();
  let hasCalls = false;
  for (let at = seq - 1, rounds = 0; at >= 0 && rounds < steps; at--) {
    const event = events[at] as TraceEvent;
    if (event.type === "tool_call" && event.session === session) {
      counts.set(event.name, (counts.get(event.name) ?? 0) + 1);
      hasCalls = true;
    } else if (event.type === "model_request" && event.session === session && hasCalls) {
      rounds++;
      hasCalls = false;
    }
  }
  const called = [...counts]
    .sort((a, b) => b[1] - a[1])
    .map(([name, count]) => `${name} ${count === 1 ? "once" : `${count} times`}`);
  const message = `Only the cap on steps ended a turn of ${agent}, after it called ${called.join(", ") || "no tool"}.`;
  return createFailure("agent.step-cap", { message, seq });
}
