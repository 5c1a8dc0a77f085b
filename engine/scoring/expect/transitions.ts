/** Where control went, and what came back. */
import { STACK_SEPARATOR, type TraceEvent, type Transition } from "../../trace/events.ts";
import type { FailureDetail } from "../../trace/failure.ts";
import { describe, mismatchOf } from "../match.ts";
import type { WindowExpectation } from "./schema.ts";
import { type Window, within } from "./window.ts";

/** The transitions before `end`, without the unwinding after the conversation is over. */
function transitionsBefore(
  events: readonly TraceEvent[],
  end: number,
): { moves: { seq: number; event: Transition }[]; last: number } {
  const moves = [];
  let seq = 0;
  for (; seq < end && events[seq]?.type !== "ending"; seq++) {
    const event = events[seq];
    if (event?.type === "transition") moves.push({ seq, event });
  }
  return { moves, last: seq - 1 };
}

export function* stackFailures(
  window: Window,
  { stack, reaches = [], neverReaches = [] }: WindowExpectation,
): Iterable<FailureDetail> {
  const { moves: all, last } = transitionsBefore(window.run.events, window.end);
  const moves = within(window, all);
  const final = all.at(-1)?.event.stack ?? "";
  if (typeof stack === "string") {
    if (stack !== final) yield { message: "The stack ends elsewhere.", expected: stack, received: final, seq: last };
  } else if (stack) {
    const count = Math.max(stack.length, moves.length);
    let index = 0;
    while (index < count && stack[index] === moves[index]?.event.stack) index++;
    const move = moves[index];
    const message = `The stack differs at transition ${index + 1}.`;
    const [expected, received] = [stack[index] ?? "no further transition", move?.event.stack ?? final];
    if (index < count) {
      yield {
        message,
        expected,
        received: expected === received ? "no further transition" : received,
        seq: move?.seq ?? last,
      };
    }
  }
  const reaching = (target: string): { seq: number } | undefined =>
    moves.find(({ event }) => event.stack === target || event.stack.endsWith(STACK_SEPARATOR + target));
  for (const target of reaches) {
    if (reaching(target)) continue;
    const received = moves.map(({ event }) => event.stack).join(", ") || "no transition";
    yield { message: `The stack never reaches ${target}.`, expected: target, received, seq: last };
  }
  for (const target of neverReaches) {
    const move = reaching(target);
    if (move) yield { message: `The stack reaches ${target}, which it never should.`, seq: move.seq };
  }
}

export function* resultFailures(window: Window, { results = {} }: WindowExpectation): Iterable<FailureDetail> {
  const returns = within(window, transitionsBefore(window.run.events, window.end).moves).filter(
    ({ event }) => event.kind === "return",
  );
  for (const [name, pattern] of Object.entries(results)) {
    const latest = returns.findLast(({ event }) => event.from === name);
    if (latest?.event.result === undefined) {
      const received = latest ? (latest.event.error ?? latest.event.cause) : "nothing";
      yield { message: `${name} returned no result.`, expected: describe(pattern), received, seq: latest?.seq };
      continue;
    }
    const mismatch = mismatchOf(latest.event.result, pattern);
    if (!mismatch) continue;
    const { path, expected, received } = mismatch;
    yield { message: `The result differs at ${name}${path}.`, expected, received, seq: latest.seq };
  }
}
