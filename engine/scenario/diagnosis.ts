import { errorMessageOf } from "../input/errors.ts";
import { userStackFrames } from "../input/user-frames.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../trace/events.ts";
import { createFailure, type Failure } from "../trace/failure.ts";
import { modelCallsOf } from "../trace/model-calls.ts";
import { toolCallsOf } from "../trace/views.ts";
import type { HaltReason } from "../world/world.ts";

/** Says why a world stopped before its work was done: the stack, and who was waiting for what. */
export function diagnoseHalt(
  halt: Exclude<HaltReason, { kind: "done" }>,
  events: readonly TraceEvent[],
  waits: string[],
): Failure {
  const seq = events.length - 1;
  if (halt.kind === "crashed") return diagnoseCrash(halt, events, describeAgentStack(events));
  const situation = describeWaits(events, waits);
  if (halt.kind === "unanswered") {
    return createFailure("bench.io-timeout", {
      message: [`Real I/O never finished: ${halt.what}.`, ...situation].join("\n"),
      seq,
    });
  }
  const message = halt.spinning
    ? ["The run is stuck: its timers keep firing and nothing comes of them.", ...situation]
    : [
        "The run is stuck: it waits for a promise that nothing will resolve.",
        ...situation,
        "If that is real work which the bench cannot see, such as a native driver's, wrap it in ctx.io(work).",
      ];
  return createFailure(halt.spinning ? "stuck.timers" : "stuck.promise", { message: message.join("\n"), seq });
}

export function diagnoseCrash(
  { error, rejection }: Extract<HaltReason, { kind: "crashed" }>,
  events: readonly TraceEvent[],
  situation: string,
): Failure {
  const what = rejection ? "A promise was rejected and nothing handled it" : "An exception was not caught";
  return createFailure(rejection ? "crash.rejection" : "crash.exception", {
    message: `${what}: ${errorMessageOf(error)}\n${situation}`,
    seq: events.length - 1,
    stack: userStackFrames(error),
  });
}

/** The stack, and who waits for what. */
export function describeWaits(events: readonly TraceEvent[], waits: readonly string[] = []): string[] {
  return [describeAgentStack(events), ...[...waits, ...describePendingCalls(events)].map((wait) => `${wait}.`)];
}

function describeAgentStack(events: readonly TraceEvent[]): string {
  const last = events.findLast((event) => event.type === "transition" && event.session === MAIN_SESSION_ID);
  return `The stack is ${(last?.type === "transition" && last.stack) || "empty"}.`;
}

function describePendingCalls(events: readonly TraceEvent[]): string[] {
  const tools = toolCallsOf(events).filter(({ durationMs }) => durationMs === undefined);
  const requests = modelCallsOf(events).filter(({ response }) => !response);
  return [
    ...tools.map(({ agent, name }) => `${agent} waits for its tool ${name}`),
    ...requests.map(({ agent }) => `${agent} waits for its model`),
  ];
}
