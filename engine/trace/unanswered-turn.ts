import { type TraceEvent, turnDroppedOnPurposeBy } from "./events.ts";

/** The caller's latest turn before `end` that was not dropped, and its delivery, if no words have followed that. */
export function unansweredTurn(events: readonly TraceEvent[], end: number): { turn: number; seq: number } | undefined {
  let dropped: Set<number | undefined> | undefined;
  for (let seq = end - 1; seq >= 0; seq--) {
    const event = events[seq] as TraceEvent;
    if (event.type === "speech" && event.text.trim() !== "") break;
    // Silence in a played turn is the recording's.
    if (event.type === "playback_ended") break;
    if (turnDroppedOnPurposeBy(event)) dropped = (dropped ?? new Set()).add(turnDroppedOnPurposeBy(event));
    else if (event.type === "words_dropped" && event.turn && !event.partial) return { turn: event.turn, seq };
    // Dropping the end of a turn does not excuse the part that an agent got.
    if (event.type === "partial_delivery" && event.turn && dropped?.has(event.turn)) return { turn: event.turn, seq };
    if (event.type === "caller_turn" && dropped?.has(event.turn)) continue;
    // Words from before the turn reached an agent, such as a greeting that was already on its way, are no answer to it.
    if (event.type === "delivery" || event.type === "caller_turn") return { turn: event.turn, seq };
  }
  return undefined;
}
