import type { CallerLine } from "../host/caller-line.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { Failure } from "../trace/failure.ts";
import { toolCallsOf } from "../trace/views.ts";
import { diagnoseHalt } from "./diagnosis.ts";

/** Enough for a PIN that is pressed key by key. */
const MAX_TURNS_PER_STALL = 10;
const CALLER_EVENT_TYPES = new Set([
  "caller_started",
  "caller_paused",
  "caller_resumed",
  "caller_turn",
  "caller_sound_started",
  "caller_sound",
  "partial_delivery",
  "words_dropped",
  "late_delivery",
  "turn_detected",
  "delivery",
  "bench_usage",
]);

/**
 * Agents that nothing else can move may be waiting for the caller, who is waiting for them. So the caller speaks before
 * the run is taken for stuck. If that does not end their wait, the run is stuck as it was first found.
 */
export class StallDetector {
  readonly #line: CallerLine;
  readonly #events: readonly TraceEvent[];
  #stall: { failure: Failure; seq: number; runningCalls: number[]; turns: number } | undefined;

  constructor(line: CallerLine, events: readonly TraceEvent[]) {
    this.#line = line;
    this.#events = events;
  }

  /** Lets the caller go on, and says whether it did. */
  releaseCaller(spinning: boolean): boolean {
    const events = this.#events;
    if (!this.#line.isCallerWaiting) return false;
    if (!this.#stall || !this.failure) {
      const top = events.findLast((event) => event.type === "transition")?.stack;
      const running = toolCallsOf(events).filter(({ durationMs }) => durationMs === undefined);
      this.#stall = {
        failure: diagnoseHalt({ kind: "stuck", spinning }, events, this.#line.connection.waits?.() ?? []),
        seq: events.length,
        // A tool that is parked behind its task waits for that task.
        runningCalls: running.filter(({ agent }) => top?.endsWith(agent)).map(({ id }) => id),
        turns: 0,
      };
    }
    // Finding that timers spin takes too much real time to repeat.
    return ++this.#stall.turns <= (spinning ? 1 : MAX_TURNS_PER_STALL) && this.#line.awaitCaller();
  }

  /** Set until a tool that was running has returned by itself. With none running, until the agents do anything. */
  get failure(): Failure | undefined {
    if (!this.#stall) return undefined;
    const { failure, seq, runningCalls } = this.#stall;
    for (const event of this.#events.slice(seq)) {
      if (event.type === "ending") return event.reason === "agent" && runningCalls.length === 0 ? undefined : failure;
      const returned =
        event.type === "tool_result" && runningCalls.includes(event.id) && event.errorKind !== "cancelled";
      if (runningCalls.length > 0 ? returned : !CALLER_EVENT_TYPES.has(event.type)) return undefined;
    }
    return failure;
  }
}
