/** What must hold in every run, whatever the agents, the framework or the timing. Each reads the trace alone. */
import {
  agentStartingToSpeak,
  MAIN_SESSION_ID,
  STACK_SEPARATOR,
  type ToolCalled,
  type TraceEvent,
  type Transition,
} from "../trace/events.ts";
import { createFailure, type Failure, type FailureCode, type FailureDetail } from "../trace/failure.ts";
import { unansweredTurn } from "../trace/unanswered-turn.ts";

type Invariant = (events: readonly TraceEvent[]) => FailureDetail | undefined;

export function invariantViolationsOf(events: readonly TraceEvent[]): Failure[] {
  const violations = INVARIANTS.flatMap(([code, invariant]) => {
    const violation = invariant(events);
    return violation ? createFailure(code, violation) : [];
  });
  return violations.concat(unansweredTurnFailures(events));
}

const eachCallHasOneResult: Invariant = (events) => {
  const running = new Map<number, number>();
  for (let seq = 0; seq < events.length; seq++) {
    const event = events[seq] as TraceEvent;
    if (event.type === "tool_call") {
      if (running.has(event.id)) return { seq, message: `The call to ${event.name} was started twice.` };
      running.set(event.id, seq);
    } else if (event.type === "tool_result" && !running.delete(event.id)) {
      return { seq, message: "A tool result has no call, or is its call's second." };
    }
  }
  for (const seq of running.values()) {
    return { seq, message: `The call to ${(events[seq] as ToolCalled).name} never got a result.` };
  }
  return undefined;
};

const NO_CALL_IDS: readonly number[] = [];

const requestsPairCallsAndResults: Invariant = (events) => {
  // For each session, the calls that are still unanswered after each message of its last request.
  const sessions = new Map<number, (readonly number[])[]>();
  for (let seq = 0; seq < events.length; seq++) {
    const event = events[seq] as TraceEvent;
    if (event.type !== "model_request") continue;
    const unansweredAfter = sessions.get(event.session) ?? [];
    sessions.set(event.session, unansweredAfter);
    if (unansweredAfter.length !== event.keep) unansweredAfter.length = event.keep;
    let unanswered = unansweredAfter[event.keep - 1] ?? NO_CALL_IDS;
    for (const message of event.add) {
      if (message.role === "assistant" && message.calls) {
        unanswered = [...unanswered, ...message.calls.map((call) => call.id)];
      } else if (message.role === "tool") {
        if (!unanswered.includes(message.call)) {
          return {
            seq,
            message: `The model of ${event.agent} was shown a result of ${message.name} without its call.`,
          };
        }
        unanswered = unanswered.length === 1 ? NO_CALL_IDS : unanswered.filter((id) => id !== message.call);
      }
      unansweredAfter.push(unanswered);
    }
    if (unanswered.length > 0) {
      return { seq, message: `The model of ${event.agent} was shown a tool call without its result.` };
    }
  }
  return undefined;
};

const eachTurnIsDeliveredOnce: Invariant = (events) => {
  const undelivered = new Map<number, number>();
  let latestDelivered = 0;
  let cutShort = false;
  for (let seq = 0; seq < events.length; seq++) {
    const event = events[seq] as TraceEvent;
    if (event.type === "caller_turn") undelivered.set(event.turn, seq);
    else if (event.type === "ending") cutShort = event.reason !== "finished";
    else if (event.type === "words_dropped" && event.turn !== undefined && !event.partial)
      undelivered.delete(event.turn);
    else if (event.type === "delivery") {
      if (!undelivered.delete(event.turn)) {
        return { seq, message: `Caller turn ${event.turn} was delivered twice, or before it was spoken.` };
      }
      latestDelivered = Math.max(latestDelivered, event.turn);
    }
  }
  for (const [turn, seq] of undelivered) {
    if (!cutShort || turn < latestDelivered) return { seq, message: `Caller turn ${turn} never reached an agent.` };
  }
  return undefined;
};

/** A turn may go unanswered only if the caller did not wait for the agents to settle, or they ended the conversation. */
function unansweredTurnFailures(events: readonly TraceEvent[]): Failure[] {
  const failures: Failure[] = [];
  events.forEach((event, end) => {
    // Silence in a played turn is the recording's.
    if (event.type === "playback_ended") failures.length = 0;
    if (event.type !== "caller_turn" && event.type !== "ending") return;
    const waited = event.afterSilence || (event.type === "ending" && event.reason === "finished");
    const { turn, seq } = (waited && unansweredTurn(events, end)) || {};
    if (turn !== undefined)
      failures.push(
        createFailure("invariant.turn-unanswered", { message: `Caller turn ${turn} was never answered.`, seq }),
      );
  });
  return failures;
}

/** The session's stack after `transition`, or undefined if it cannot follow from `stack`. */
function stackAfterTransition(stack: string[] | undefined, transition: Transition): string[] | undefined {
  const { kind, from, to, session } = transition;
  const fromTop = stack !== undefined && stack.length > 0 && stack[stack.length - 1] === from;
  const main = session === MAIN_SESSION_ID;
  switch (kind) {
    case "start":
    case "spawn":
      return !stack && to !== null && main === (kind === "start") ? [to] : undefined;
    case "delegate":
      return fromTop && to !== null ? [...stack, to] : undefined;
    case "return":
      return fromTop && (stack.length > 1 ? stack[stack.length - 2] === to : !main) ? stack.slice(0, -1) : undefined;
    case "handoff":
      return fromTop && to !== null ? [...stack.slice(0, -1), to] : undefined;
    case "end":
      return fromTop && main && stack.length === 1 ? [] : undefined;
  }
}

const stacksAreLastInFirstOut: Invariant = (events) => {
  const stacks = new Map<number, string[]>();
  for (let seq = 0; seq < events.length; seq++) {
    const event = events[seq] as TraceEvent;
    if (event.type !== "transition") continue;
    const before = stacks.get(event.session);
    const after = stackAfterTransition(before, event);
    const own = after?.join(STACK_SEPARATOR) ?? "";
    if (!after || !(event.session === MAIN_SESSION_ID ? event.stack === own : event.stack.endsWith(own))) {
      const was = before?.join(STACK_SEPARATOR) || "an empty stack";
      return { seq, message: `A ${event.kind} from ${event.from} to ${event.to} cannot follow from ${was}.` };
    }
    stacks.set(event.session, after);
  }
  for (const stack of stacks.values()) {
    if (stack.length > 0) return { seq: events.length - 1, message: `The run ended with ${stack.at(-1)} unsettled.` };
  }
  return undefined;
};

const onlyTheActiveAgentSpeaks: Invariant = (events) => {
  let active: string | null = null;
  for (let seq = 0; seq < events.length; seq++) {
    const event = events[seq] as TraceEvent;
    if (event.type === "transition" && event.session === MAIN_SESSION_ID) active = event.to;
    const speaker = "streamed" in event ? undefined : agentStartingToSpeak(event);
    if (speaker !== undefined && speaker !== active) {
      return { seq, message: `${speaker} spoke while ${active ?? "no agent"} was active.` };
    }
  }
  return undefined;
};

const nothingFollowsTheEnd: Invariant = (events) => {
  const seq = events.findLastIndex((event) => event.type === "transition" && event.kind === "end") + 1;
  return seq > 0 && events[seq]
    ? { seq, message: `Something happened after the end of the run: ${events[seq].type}.` }
    : undefined;
};

const INVARIANTS: readonly [FailureCode, Invariant][] = [
  ["invariant.call-result", eachCallHasOneResult],
  ["invariant.request-pairing", requestsPairCallsAndResults],
  ["invariant.turn-delivery", eachTurnIsDeliveredOnce],
  ["invariant.stack", stacksAreLastInFirstOut],
  ["invariant.speaker", onlyTheActiveAgentSpeaks],
  ["invariant.after-end", nothingFollowsTheEnd],
];
