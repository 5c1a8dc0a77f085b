/** A trace as the lanes of a timeline. */

import { agentSpansOf } from "../../../engine/trace/agent-spans.ts";
import { MAIN_SESSION, type TraceEvent } from "../../../engine/trace/events.ts";

export interface Bar {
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

export interface Lane {
  title: string;
  /** Bars that overlap are in different rows. */
  rows: Bar[][];
}

export function lanesOf(events: readonly TraceEvent[]): Lane[] {
  const bars = barsOf(events);
  const agentSpans = agentSpansOf(events).agentSpans.map(({ agent, session, seq, endSeq, error }) => {
    const trouble = error === undefined ? undefined : "failed";
    return {
      session,
      bar: {
        kind: "stay",
        label: session === MAIN_SESSION ? agent : `${agent} #${session}`,
        agent,
        from: seq,
        to: endSeq,
        seq,
        trouble,
      } satisfies Bar,
    };
  });
  const stack = (main: boolean): Bar[] =>
    agentSpans.filter(({ session }) => (session === MAIN_SESSION) === main).map(({ bar }) => bar);
  const only = (kind: Bar["kind"]): Bar[] => bars.filter((bar) => bar.kind === kind);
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

function barsOf(events: readonly TraceEvent[]): Bar[] {
  const bars: Bar[] = [];
  const running = new Map<number, Bar>();
  /** Where the words that are being said began. Without a voice they begin as they end. */
  const began: { caller?: number; speech?: number } = {};
  const said = (kind: "caller" | "speech", seq: number, rest: Pick<Bar, "label" | "agent" | "trouble">): void => {
    bars.push({ kind, from: began[kind] ?? seq, to: seq, seq, ...rest });
    began[kind] = undefined;
  };
  events.forEach((event, seq) => {
    if (event.type === "caller_started") began.caller = seq;
    else if (event.type === "speech_started") began.speech = seq;
    else if (event.type === "caller_turn") said("caller", seq, { label: event.text });
    else if (event.type === "speech") {
      said("speech", seq, {
        label: event.text,
        agent: event.agent,
        trouble: event.unheard ? "interrupted" : undefined,
      });
    } else if (event.type === "model_request" || event.type === "tool_call") {
      const [kind, label] = event.type === "tool_call" ? (["tool", event.name] as const) : (["model", ""] as const);
      const bar: Bar = { kind, label, agent: event.agent, from: seq, to: events.length - 1, seq };
      bars.push(bar);
      running.set(event.id, bar);
    } else if (event.type === "model_response" || event.type === "tool_result") {
      const trouble = event.cancelled ? "cancelled" : event.error === undefined ? undefined : "failed";
      Object.assign(running.get(event.id) ?? {}, { to: seq, trouble });
    }
  });
  return bars;
}

function packIntoRows(bars: readonly Bar[]): Bar[][] {
  const rows: Bar[][] = [];
  for (const bar of bars) {
    const free = rows.find((row) => (row.at(-1)?.to ?? 0) <= bar.from);
    if (free) free.push(bar);
    else rows.push([bar]);
  }
  return rows;
}
