/** Where control went, and what came back. */
import { STACK_SEPARATOR, type Transition } from "../../trace/events.ts";
import { withoutSharedIdSuffixes } from "../../trace/shared-id.ts";
import { describeValue, findMismatch } from "../match.ts";
import type { ExpectKeyCheck, TraceWindow } from "./window.ts";

type IndexedTransition = { seq: number; event: Transition };

/** The window's transitions, without the unwinding after the conversation, and the stack and event that it ends with. */
function transitionsInWindow({ run: { events }, start, end }: TraceWindow): {
  moves: IndexedTransition[];
  final: string;
  last: number;
} {
  const moves: IndexedTransition[] = [];
  let [seq, final] = [0, ""];
  for (; seq < end && events[seq]?.type !== "ending"; seq++) {
    const event = events[seq];
    if (event?.type !== "transition") continue;
    final = event.stack;
    if (seq >= start) moves.push({ seq, event });
  }
  return { moves, final, last: seq - 1 };
}

export const checkStack: ExpectKeyCheck<"stack"> = (window, wanted) => {
  const { moves, final, last } = transitionsInWindow(window);
  if (typeof wanted === "string")
    return wanted === final
      ? []
      : [{ message: "The stack ends elsewhere.", expected: wanted, received: final, seq: last }];
  const count = Math.max(wanted.length, moves.length);
  let index = 0;
  while (index < count && wanted[index] === moves[index]?.event.stack) index++;
  if (index === count) return [];
  const [expected = NO_MORE_TRANSITIONS_TEXT, found] = [wanted[index], moves[index]?.event.stack ?? final];
  const message = `The stack differs at transition ${index + 1}.`;
  return [
    {
      message,
      expected,
      received: expected === found ? NO_MORE_TRANSITIONS_TEXT : found,
      seq: moves[index]?.seq ?? last,
    },
  ];
};

const NO_MORE_TRANSITIONS_TEXT = "no further transition";

const stackEndsWith = (stack: string, target: string): boolean =>
  stack === target || stack.endsWith(STACK_SEPARATOR + target);

const findTransitionReaching = (moves: IndexedTransition[], target: string): IndexedTransition | undefined =>
  moves.find(({ event }) => stackEndsWith(event.stack, target));

export const checkReaches: ExpectKeyCheck<"reaches"> = function* (window, targets) {
  const { moves, last } = transitionsInWindow(window);
  for (const target of targets.filter((each) => !findTransitionReaching(moves, each))) {
    const received = moves.map(({ event }) => event.stack).join(", ") || "no transition";
    yield { message: `The stack never reaches ${target}.`, expected: target, received, seq: last };
  }
};

export const checkNeverReaches: ExpectKeyCheck<"neverReaches"> = function* (window, targets) {
  const { moves } = transitionsInWindow(window);
  for (const target of targets) {
    const move =
      findTransitionReaching(moves, target) ??
      moves.find(({ event }) => stackEndsWith(withoutSharedIdSuffixes(event.stack), target));
    if (move) yield { message: `The stack reaches ${target}, which it never should.`, seq: move.seq };
  }
};

export const checkResults: ExpectKeyCheck<"results"> = function* (window, patterns) {
  const { moves, last } = transitionsInWindow(window);
  const returns = moves.filter(({ event }) => event.kind === "return");
  const { events } = window.run;
  const end = events.findLast((event) => event.type === "transition");
  // A task that is tested alone ends the conversation with its outcome.
  if (
    end?.kind === "end" &&
    (end.result !== undefined || end.error !== undefined) &&
    events[last + 1]?.type === "ending"
  )
    returns.push({ seq: events.lastIndexOf(end), event: end });
  for (const [name, pattern] of Object.entries(patterns)) {
    const latest = returns.findLast(({ event }) => event.from === name);
    if (latest?.event.result === undefined) {
      const received = latest ? (latest.event.error ?? latest.event.cause) : "nothing";
      yield { message: `${name} returned no result.`, expected: describeValue(pattern), received, seq: latest?.seq };
      continue;
    }
    const { path, ...values } = findMismatch(latest.event.result, pattern) ?? {};
    if (path !== undefined) yield { message: `The result differs at ${name}${path}.`, ...values, seq: latest.seq };
  }
};
