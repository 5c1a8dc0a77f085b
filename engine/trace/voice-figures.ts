/** The figures of a conversation that has a voice. Lower is better, and null is unknown or does not apply. */
import { type TraceEvent, turnDroppedOnPurposeBy } from "./events.ts";

export interface VoiceFigures {
  /** The milliseconds that the caller waited for each reply, with the waits that they gave up on. */
  firstWord: number | null;
  /** The share of spoken turns in which an agent began to speak before the caller had finished. */
  cutIns: number | null;
  /** The share of spoken turns that were taken for over too early, whether or not a word was ready in time. */
  earlyEnds: number | null;
  /** The milliseconds for which an agent went on, on average, once the caller began a turn over its words. */
  timeToStop: number | null;
  /** The speculative model calls that were thrown away. */
  discardedCalls: number;
  /** Their cost in dollars. */
  discardedCost: number | null;
}

const isVoiceOnlyEvent = ({ type }: TraceEvent): boolean =>
  type === "caller_started" || type === "synthesis_started" || type === "caller_sound_started";

export function voiceFiguresOf(events: readonly TraceEvent[]): VoiceFigures | undefined {
  if (!events.some(isVoiceOnlyEvent)) return undefined;
  const ending = events.findIndex(({ type }) => type === "ending");
  const spoken = ending < 0 ? events : events.slice(0, ending + 1);
  return {
    firstWord: waitPerReplyMs(spoken),
    cutIns: shareOfSpokenTurnsWith(spoken, ["speech_started", "speech_resumed"]),
    earlyEnds: shareOfSpokenTurnsWith(spoken, ["turn_detected"]),
    timeToStop: meanTimeToStopMs(spoken),
    ...discardedSpend(events),
  };
}

/** Words that begin before the end of a turn is detected were meant for something else, so they end no wait. */
function waitPerReplyMs(events: readonly TraceEvent[]): number | null {
  /** The turns since the last reply, with the time for which each has been the latest and the caller silent. */
  let waits: { turn: number; ms: number }[] = [];
  let [totalMs, replies, lastMs] = [0, 0, 0];
  let phase: "speaking" | "undetected" | "detected" = "speaking";
  const waitedMs = (): number => waits.reduce((total, { ms }) => total + ms, 0);
  for (const event of events) {
    const latest = waits.at(-1);
    if (latest && phase !== "speaking") latest.ms += event.atMs - lastMs;
    lastMs = event.atMs;
    if (event.type === "caller_started") phase = "speaking";
    else if (event.type === "caller_turn") {
      waits.push({ turn: event.turn, ms: 0 });
      phase = "undetected";
    } else if (event.type === "turn_detected" || event.type === "delivery" || event.type === "words_dropped") {
      if (phase === "undetected" && (event.type === "turn_detected" || event.turn === latest?.turn)) phase = "detected";
      const excused = turnDroppedOnPurposeBy(event);
      // The caller is still waiting for a reply to any turn before it.
      if (excused !== undefined && waits[0]?.turn === excused) waits.shift();
    } else if (event.type === "speech_started" && latest && phase === "detected") {
      totalMs += waitedMs();
      replies++;
      waits = [];
    }
  }
  return replies === 0 ? null : (totalMs + waitedMs()) / replies;
}

function shareOfSpokenTurnsWith(events: readonly TraceEvent[], types: readonly TraceEvent["type"][]): number | null {
  let [turns, affected] = [0, 0];
  let isUncounted = false;
  let isStarved = false;
  for (const event of events) {
    if (event.type === "caller_started") {
      turns++;
      isUncounted = true;
    } else if (event.type === "caller_turn") {
      if (event.keys !== undefined) turns--;
      if (event.keys !== undefined && !isUncounted) affected--;
      isUncounted = false;
    } else if (event.type === "speech_paused") isStarved = event.starved === true;
    // Going on after a gap in its own audio is a failure to stop, and no new start.
    else if (isUncounted && types.includes(event.type) && !(event.type === "speech_resumed" && isStarved)) {
      affected++;
      isUncounted = false;
    }
  }
  return turns === 0 ? null : affected / turns;
}

/** All that is heard counts, until both the turn and the utterance are over: a pause that ends in the rest is no stop. */
function meanTimeToStopMs(events: readonly TraceEvent[]): number | null {
  let [totalMs, interruptions, lastMs] = [0, 0, 0];
  let [isInUtterance, isAudible, isInTurn, isInterrupted] = [false, false, false, false];
  for (const { type, atMs } of events) {
    if (isInterrupted && isAudible) totalMs += atMs - lastMs;
    lastMs = atMs;
    if (type === "speech_started" || type === "speech") isInUtterance = isAudible = type === "speech_started";
    else if (type === "speech_paused" || type === "speech_resumed") isAudible = type === "speech_resumed";
    else if (type === "caller_turn") isInTurn = false;
    else if (type === "caller_started" || type === "caller_resumed") {
      if (isInUtterance && !isInterrupted) interruptions++;
      isInterrupted ||= isInUtterance;
      isInTurn = true;
    }
    if (!isInUtterance && !isInTurn) isInterrupted = false;
  }
  return interruptions === 0 ? null : totalMs / interruptions;
}

function discardedSpend(events: readonly TraceEvent[]): Pick<VoiceFigures, "discardedCalls" | "discardedCost"> {
  const discarded = new Set(events.flatMap((event) => (event.type === "model_discarded" ? event.id : [])));
  const costs = events.flatMap((event) =>
    event.type === "model_response" && discarded.has(event.id) ? (event.usage?.costUsd ?? []) : [],
  );
  const discardedCost = costs.length < discarded.size ? null : costs.reduce((total, cost) => total + cost, 0);
  return { discardedCalls: discarded.size, discardedCost };
}
