/** A trace as the lanes of a timeline. */

import { agentSpansOf } from "../../../engine/trace/agent-spans.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../../engine/trace/events.ts";

export interface TimelineBar {
  kind: "stay" | "caller" | "speech" | "model" | "tool";
  label: string;
  agent?: string;
  /** Tells apart sub-agents of one name. */
  session?: number;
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
  const stays = agentSpansOf(events).agentSpans.map(({ agent, session, seq, endSeq, error }): TimelineBar => {
    const trouble = error === undefined ? undefined : "failed";
    return { kind: "stay", label: agent, agent, session, from: seq, to: endSeq, seq, trouble };
  });
  const bars = [...speechAndCallBars(events), unfinishedCallerSpeechBar(events) ?? []].flat();
  const subAgents = packIntoRows(stays.filter(({ session }) => session !== MAIN_SESSION_ID));
  /** The main session's come first. A sub-agent's are in the order of the rows in which the sub-agents lie. */
  const rowsOf = (kind: TimelineBar["kind"]): TimelineBar[][] => {
    const byRow = Map.groupBy(
      bars.filter((bar) => bar.kind === kind),
      (bar) => subAgents.findIndex((row) => row.some(({ session }) => session === bar.session)),
    );
    return [...byRow].sort(([a], [b]) => a - b).flatMap(([, own]) => packIntoRows(own));
  };
  const lanes = {
    Stack: packIntoRows(stays.filter(({ session }) => session === MAIN_SESSION_ID)),
    "Sub-agents": subAgents,
    Caller: rowsOf("caller"),
    Speech: rowsOf("speech"),
    Model: rowsOf("model"),
    Tools: rowsOf("tool"),
  };
  return Object.entries(lanes).flatMap(([title, rows]) => (rows.length > 0 ? { title, rows } : []));
}

const CALLER_START_TYPES = ["caller_started", "caller_resumed", "caller_sound_started"];

/** What the caller was saying when the conversation ended. A trace has words only once they are over. */
export function unfinishedCallerSpeechBar(events: readonly TraceEvent[]): TimelineBar | undefined {
  const from = events.findLastIndex(({ type }) => type.startsWith("caller_"));
  if (!CALLER_START_TYPES.includes(events[from]?.type ?? "")) return undefined;
  const ending = events.findIndex(({ type }) => type === "ending");
  const to = ending > from ? ending : events.length - 1;
  return { kind: "caller", label: "(still speaking when the call ends)", from, to, seq: from, trouble: "interrupted" };
}

export const barDurationMs = ({ from, to }: TimelineBar, events: readonly TraceEvent[]): number =>
  (events[to]?.atMs ?? 0) - (events[from]?.atMs ?? 0);

/** The length of each of the caller's bars, by the `seq` of its row. A turn with pauses has several. */
export function callerPhraseDurationsMsOf(events: readonly TraceEvent[]): Map<number, number[]> {
  const phrases = speechAndCallBars(events).filter(({ kind }) => kind === "caller");
  return new Map(
    [...Map.groupBy(phrases, ({ seq }) => seq)].map(([seq, own]) => [
      seq,
      own.map((bar) => barDurationMs(bar, events)),
    ]),
  );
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
    if (CALLER_START_TYPES.includes(event.type)) began.caller = seq;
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
      const { agent, session } = event;
      const bar: TimelineBar = { kind, label, agent, session, from: seq, to: events.length - 1, seq };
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
