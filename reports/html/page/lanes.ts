/** A trace as the lanes of a timeline. */

import { agentSpansOf } from "../../../engine/trace/agent-spans.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../../engine/trace/events.ts";

export interface TimelineBar {
  kind: "stay" | "caller" | "speech" | "model" | "tool";
  label: string;
  agent?: string;
  /** The events at which it begins and ends. */
  from: number;
  to: number;
  /** The event whose row in the transcript tells of it. */
  seq: number;
  trouble?: "failed" | "interrupted" | "cancelled";
}

export interface TimelineLane {
  title: string;
  /** Bars that overlap are in different rows. */
  rows: TimelineBar[][];
}

export function timelineLanesOf(events: readonly TraceEvent[]): TimelineLane[] {
  const bars = speechAndCallBars(events);
  const agentSpans = agentSpansOf(events).agentSpans.map(({ agent, session, seq, endSeq, error }) => {
    const trouble = error === undefined ? undefined : "failed";
    return {
      session,
      bar: {
        kind: "stay",
        label: session === MAIN_SESSION_ID ? agent : `${agent} #${session}`,
        agent,
        from: seq,
        to: endSeq,
        seq,
        trouble,
      } satisfies TimelineBar,
    };
  });
  const stack = (main: boolean): TimelineBar[] =>
    agentSpans.filter(({ session }) => (session === MAIN_SESSION_ID) === main).map(({ bar }) => bar);
  const only = (kind: TimelineBar["kind"]): TimelineBar[] => bars.filter((bar) => bar.kind === kind);
  const lanes = {
    Stack: stack(true),
    "Sub-agents": stack(false),
    Caller: only("caller"),
    Speech: only("speech"),
    Model: only("model"),
    Tools: only("tool"),
  };
  return Object.entries(lanes).flatMap(([title, own]) => (own.length > 0 ? [{ title, rows: packIntoRows(own) }] : []));
}

function speechAndCallBars(events: readonly TraceEvent[]): TimelineBar[] {
  const bars: TimelineBar[] = [];
  const running = new Map<number, TimelineBar>();
  /** Where the words that are being said began. Without a voice they begin as they end. */
  const began: { caller?: number; speech?: number } = {};
  /** Those of the current turn that a pause has followed. */
  const phrases: TimelineBar[] = [];
  const said = (
    kind: "caller" | "speech",
    seq: number,
    rest: Pick<TimelineBar, "label" | "agent" | "trouble">,
  ): void => {
    bars.push({ kind, from: began[kind] ?? seq, to: seq, seq, ...rest });
    began[kind] = undefined;
  };
  events.forEach((event, seq) => {
    if (event.type === "caller_started" || event.type === "caller_resumed" || event.type === "caller_sound_started")
      began.caller = seq;
    else if (event.type === "speech_started") began.speech = seq;
    else if (event.type === "caller_sound") said("caller", seq, { label: event.text || "(a noise)" });
    else if (event.type === "caller_paused") {
      said("caller", seq, { label: event.text });
      phrases.push(bars.at(-1) as TimelineBar);
    } else if (event.type === "caller_turn") {
      const saidLength = phrases.reduce((length, { label }) => length + label.length + 1, 0);
      said("caller", seq, { label: event.text.slice(saidLength) });
      for (const phrase of phrases.splice(0)) phrase.seq = seq;
    } else if (event.type === "speech") {
      said("speech", seq, {
        label: event.text,
        agent: event.agent,
        trouble: event.unheard ? "interrupted" : undefined,
      });
    } else if (event.type === "model_request" || event.type === "tool_call") {
      const [kind, label] = event.type === "tool_call" ? (["tool", event.name] as const) : (["model", ""] as const);
      const bar: TimelineBar = { kind, label, agent: event.agent, from: seq, to: events.length - 1, seq };
      bars.push(bar);
      running.set(event.id, bar);
    } else if (event.type === "model_response" || event.type === "tool_result") {
      const trouble = event.cancelled ? "cancelled" : event.error === undefined ? undefined : "failed";
      Object.assign(running.get(event.id) ?? {}, { to: seq, trouble });
    }
  });
  return bars;
}

function packIntoRows(bars: readonly TimelineBar[]): TimelineBar[][] {
  const rows: TimelineBar[][] = [];
  for (const bar of bars) {
    const free = rows.find((row) => (row.at(-1)?.to ?? 0) <= bar.from);
    if (free) free.push(bar);
    else rows.push([bar]);
  }
  return rows;
}
