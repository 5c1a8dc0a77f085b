/** What failures of one cause have in common. Explore's signatures are made of it, and baselines store those. */
import { MAIN_SESSION_ID, type TraceEvent, type Transition } from "./events.ts";
import type { Failure, FailureCode } from "./failure.ts";
import { toolCallsOf } from "./views.ts";

/** For a failure whose message is the same whatever caused it: what was going on. The trace is read only for those. */
export function failureContextOf(
  { code, seq: at }: Failure,
  readEvents: () => readonly TraceEvent[],
): { code: FailureCode | "lost turn"; circumstance: string } | undefined {
  const isAboutTurn = code === "invariant.turn-unanswered" || code === "invariant.turn-delivery";
  const isStuck = code === "stuck.promise" || code === "stuck.timers" || code === "bench.worker";
  if (!isAboutTurn && !isStuck) return undefined;
  const events = readEvents();
  const seq = at ?? events.length;
  if (isStuck) return { code, circumstance: describeInnermostWait(events.slice(0, seq + 1)) };
  // A turn that no agent got is one cause, whichever of the two invariants it breaks.
  if (events[seq]?.type === "caller_turn") return { code: "lost turn", circumstance: describeLostTurn(events, seq) };
  return code === "invariant.turn-unanswered" ? { code, circumstance: describeUnansweredTurn(events, seq) } : undefined;
}

export const withoutQuotedText = (message: string): string => message.replace(/(["'`]).*\1/g, "");

/** The words of a message, without numbers, ids, their order, or any text that came from the conversation. */
export function messageTemplateWordsOf(message: string, events: readonly TraceEvent[]): string[] {
  const wordsOf = (text: string): string => ` ${text.match(/[\p{L}\d_]+/gu)?.join(" ") ?? ""} `;
  const values = events.flatMap((event) => {
    if (event.type === "tool_call") return textsIn(event.input);
    if (event.type === "tool_result") return textsIn(event.output);
    return event.type === "caller_turn" || event.type === "model_response" ? textsIn(event.text) : [];
  });
  const longestFirst = values.map(wordsOf).sort((a, b) => b.length - a.length);
  const withoutIds = message.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi, "");
  const rest = longestFirst.reduce((text, value) => text.replaceAll(value, " "), wordsOf(withoutIds));
  return [...new Set(rest.split(" ").filter((word) => /^\D+$/.test(word)))].sort();
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

const isMainTransition = (event: TraceEvent): event is Transition =>
  event.type === "transition" && event.session === MAIN_SESSION_ID;

const activeAgentAfter = (events: readonly TraceEvent[]): string => events.findLast(isMainTransition)?.to ?? "no agent";

/** A framework that loses a turn between two agents does so for any two, so those are not named. */
function describeLostTurn(events: readonly TraceEvent[], seq: number): string {
  const turn = events[seq] as Extract<TraceEvent, { type: "caller_turn" }>;
  const startMs = turn.atMs - (turn.durationMs ?? 0);
  const end = events.findIndex(({ type }, at) => at > seq && (type === "delivery" || type === "ending"));
  const before = events.slice(0, end < 0 ? undefined : end);
  const isLeaving = before.some((event) => isMainTransition(event) && event.kind !== "start" && event.atMs >= startMs);
  return isLeaving ? "It came as an agent was leaving." : `It came while ${activeAgentAfter(before)} was active.`;
}

function describeUnansweredTurn(events: readonly TraceEvent[], seq: number): string {
  const end = events.findIndex(({ type }, at) => at > seq && (type === "caller_turn" || type === "ending"));
  const before = events.slice(0, end < 0 ? undefined : end);
  const agent = activeAgentAfter(before);
  if (before.slice(seq).some(isMainTransition)) return `${agent} took over, and was silent.`;
  const call = toolCallsOf(before).findLast((each) => each.seq >= seq);
  if (!call) return `${agent} was silent.`;
  return `${agent} was silent after ${call.name}${call.error === undefined ? "" : " failed"}.`;
}

/** The calls further out wait only for this one, and depend on the path that led to it. */
function describeInnermostWait(events: readonly TraceEvent[]): string {
  const agent = activeAgentAfter(events);
  const running = toolCallsOf(events).filter(({ durationMs }) => durationMs === undefined);
  const call = running.findLast((each) => each.agent === agent || each.session !== MAIN_SESSION_ID);
  return call ? `It stopped in the tool ${call.name}.` : `It stopped while ${agent} was active.`;
}
