import type { ToolCalled, ToolErrorKind, TraceEvent, Transition } from "./events.ts";
import type { Json } from "./json.ts";
import { type Turn, turnsOf } from "./turns.ts";

/** Something that was said aloud. `seq` is its event's position in the trace. */
export interface Utterance {
  seq: number;
  role: "user" | "assistant";
  /** Who spoke, or for the caller's words, the agent that received them. */
  agent: string | null;
  text: string;
  /** When the words began. */
  atMs: number;
  interrupted?: true;
}

export interface ToolCall extends Omit<ToolCalled, "type"> {
  seq: number;
  output?: Json;
  error?: string;
  /** Unset for a refusal. */
  errorKind?: ToolErrorKind;
  /** Unset while the tool has not finished. */
  durationMs?: number;
}

/** A conversation as plain data, which is what checks read. */
export interface Run<State = Record<string, unknown>> {
  transitions: Transition[];
  messages: Utterance[];
  toolCalls: ToolCall[];
  turns: Turn[];
  events: readonly TraceEvent[];
  /** As it was after the stack had unwound. */
  state: State;
  /** Set if the lists above hold only the part of the conversation from this event on. `events` has what led up to it. */
  firstSeq?: number;
}

export function runFromEvents<State>(events: readonly TraceEvent[], state: State): Run<State> {
  const transitions = events.filter((event) => event.type === "transition");
  const [messages, toolCalls, turns] = [utterancesOf(events), toolCallsOf(events), turnsOf(events)];
  return { transitions, messages, toolCalls, turns, events, state };
}

/** The part of a conversation that begins at the event `firstSeq`. */
export function sliceRunFrom<State>(
  { events, state }: Pick<Run<State>, "events" | "state">,
  firstSeq: number,
): Run<State> {
  const part = events.slice(firstSeq);
  const renumbered = <Item extends { seq: number }>(items: Item[]): Item[] =>
    items.map((item) => ({ ...item, seq: firstSeq + item.seq }));
  const { transitions, messages, toolCalls, turns } = runFromEvents(part, state);
  return {
    transitions,
    messages: renumbered(messages),
    toolCalls: renumbered(toolCalls),
    turns,
    events,
    state,
    firstSeq,
  };
}

/** Where the turns that were played from a recording end, or 0 if there are none. */
export const firstSeqAfterPlayback = (events: readonly TraceEvent[]): number =>
  events.findIndex(({ type }) => type === "playback_ended") + 1;

export function utterancesOf(events: readonly TraceEvent[]): Utterance[] {
  const utterances: Utterance[] = [];
  const byTurn: Utterance[] = [];
  events.forEach((event, seq) => {
    if (event.type === "delivery") {
      const utterance = byTurn[event.turn];
      if (utterance) utterance.agent = event.agent;
    } else if (event.type === "caller_turn") {
      const atMs = event.atMs - (event.durationMs ?? 0);
      const utterance: Utterance = { seq, role: "user", agent: null, text: event.text, atMs };
      byTurn[event.turn] = utterance;
      utterances.push(utterance);
    } else if (event.type === "speech" && event.text !== "") {
      const atMs = event.atMs - (event.durationMs ?? 0);
      const utterance: Utterance = { seq, role: "assistant", agent: event.agent, text: event.text, atMs };
      if (event.unheard !== undefined) utterance.interrupted = true;
      utterances.push(utterance);
    }
  });
  return utterances;
}

export function toolCallsOf(events: readonly TraceEvent[]): ToolCall[] {
  const calls = new Map<number, ToolCall>();
  events.forEach((event, seq) => {
    if (event.type === "tool_call") {
      const { id, session, agent, name, input, atMs } = event;
      calls.set(id, { seq, id, session, agent, name, input, atMs });
    } else if (event.type === "tool_result") {
      const call = calls.get(event.id);
      if (!call) return;
      call.durationMs = event.atMs - call.atMs;
      if (event.cancelled) call.error = "cancelled";
      else if (event.error !== undefined) call.error = event.error;
      else call.output = event.output;
      if (event.errorKind) call.errorKind = event.errorKind;
    }
  });
  return [...calls.values()];
}

/** The stack after each transition, up to the end of the conversation and without the unwinding after it. */
export function stackSequenceOf(events: readonly TraceEvent[]): string[] {
  const stacks: string[] = [];
  for (const event of events) {
    if (event.type === "ending") break;
    if (event.type === "transition") stacks.push(event.stack);
  }
  return stacks;
}
