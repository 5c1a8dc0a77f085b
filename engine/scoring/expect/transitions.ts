/** Where control went, and what came back. */
import { STACK_SEPARATOR, type Transition } from "../../trace/events.ts";
import { describe, mismatchOf } from "../match.ts";
import type { KeyCheck, Window } from "./window.ts";

type Move = { seq: number; event: Transition };

/** The window's transitions, without the unwinding after the conversation, and the stack and event that it ends with. */
function movesIn({ run: { events }, start, end }: Window): { moves: Move[]; final: string; last: number } {
  const moves: Move[] = [];
  let [seq, final] = [0, ""];
  for (; seq < end && events[seq]?.type !== "ending"; seq++) {
    const event = events[seq];
    if (event?.type !== "transition") continue;
    final = event.stack;
    if (seq >= start) moves.push({ seq, event });
  }
  return { moves, final, last: seq - 1 };
}

export const checkStack: KeyCheck<"stack"> = (window, wanted) => {
  const { moves, final, last } = movesIn(window);
  if (typeof wanted === "string")
    return wanted === final
      ? []
      : [{ message: "The stack ends elsewhere.", expected: wanted, received: final, seq: last }];
  const count = Math.max(wanted.length, moves.length);
  let index = 0;
  while (index < count && wanted[index] === moves[index]?.event.stack) index++;
  if (index === count) return [];
  const [expected = NO_MORE, found] = [wanted[index], moves[index]?.event.stack ?? final];
  const message = `The stack differs at transition ${index + 1}.`;
  return [{ message, expected, received: expected === found ? NO_MORE : found, seq: moves[index]?.seq ?? last }];
};

const NO_MORE = "no further transition";

const reaching = (moves: Move[], target: string): Move | undefined =>
  moves.find(({ event }) => event.stack === target || event.stack.endsWith(STACK_SEPARATOR + target));

export const checkReaches: KeyCheck<"reaches"> = function* (window, targets) {
  const { moves, last } = movesIn(window);
  for (const target of targets.filter((each) => !reaching(moves, each))) {
    const received = moves.map(({ event }) => event.stack).join(", ") || "no transition";
    yield { message: `The stack never reaches ${target}.`, expected: target, received, seq: last };
  }
};

export const checkNeverReaches: KeyCheck<"neverReaches"> = function* (window, targets) {
  const { moves } = movesIn(window);
  for (const target of targets) {
    const move = reaching(moves, target);
    if (move) yield { message: `The stack reaches ${target}, which it never should.`, seq: move.seq };
  }
};

export const checkResults: KeyCheck<"results"> = function* (window, patterns) {
  const { moves } = movesIn(window);
  for (const [name, pattern] of Object.entries(patterns)) {
    const latest = moves.findLast(({ event }) => event.kind === "return" && event.from === name);
    if (latest?.event.result === undefined) {
      const received = latest ? (latest.event.error ?? latest.event.cause) : "nothing";
      yield { message: `${name} returned no result.`, expected: describe(pattern), received, seq: latest?.seq };
      continue;
    }
    const { path, ...values } = mismatchOf(latest.event.result, pattern) ?? {};
    if (path !== undefined) yield { message: `The result differs at ${name}${path}.`, ...values, seq: latest.seq };
  }
};
