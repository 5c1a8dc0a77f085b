import { messageOf } from "../input/errors.ts";
import { userFrames } from "../input/user-frames.ts";
import { MAIN_SESSION, type TraceEvent } from "../trace/events.ts";
import { type Failure, failure } from "../trace/failure.ts";
import { modelCallsOf } from "../trace/model-calls.ts";
import { toolCallsOf } from "../trace/views.ts";
import type { Halt } from "../world/world.ts";

/** Says why a world stopped before its work was done: the stack, and who was waiting for what. */
export function diagnose(
  halt: Exclude<Halt, { kind: "done" }>,
  events: readonly TraceEvent[],
  waits: string[],
): Failure {
  const seq = events.length - 1;
  if (halt.kind === "crashed") return diagnoseCrash(halt, events, stackLine(events));
  const situation = describeWaits(events, waits);
  if (halt.kind === "unanswered") {
    return failure("bench.io-timeout", {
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
  return failure(halt.spinning ? "stuck.timers" : "stuck.promise", { message: message.join("\n"), seq });
}

export function diagnoseCrash(
  { error, rejection }: Extract<Halt, { kind: "crashed" }>,
  events: readonly TraceEvent[],
  situation: string,
): Failure {
  const what = rejection ? "A promise was rejected and nothing handled it" : "An exception was not caught";
  return failure(rejection ? "crash.rejection" : "crash.exception", {
    message: `${what}: ${messageOf(error)}\n${situation}`,
    seq: events.length - 1,
    stack: userFrames(error),
  });
}

/** The stack, and who waits for what. */
export function describeWaits(events: readonly TraceEvent[], waits: readonly string[] = []): string[] {
  return [stackLine(events), ...[...waits, ...waitsOf(events)].map((wait) => `${wait}.`)];
}

function stackLine(events: readonly TraceEvent[]): string {
  const last = events.findLast((event) => event.type === "transition" && event.session === MAIN_SESSION);
  return `The stack is ${(last?.type === "transition" && last.stack) || "empty"}.`;
}

function waitsOf(events: readonly TraceEvent[]): string[] {
  const tools = toolCallsOf(events).filter(({ durationMs }) => durationMs === undefined);
  const requests = modelCallsOf(events).filter(({ response }) => !response);
  return [
    ...tools.map(({ agent, name }) => `${agent} waits for its tool ${name}`),
    ...requests.map(({ agent }) => `${agent} waits for its model`),
  ];
}
