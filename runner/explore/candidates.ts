/** Lists the perturbations that could be applied to one run. */
import {
  ANCHOR_EVENT_TYPES,
  type CallFault,
  type EventAnchor,
  type Perturbation,
} from "../../engine/scenario/perturbation.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { createEventAnchorNamer } from "../../simulators/faults/anchors.ts";
import type { CallPosition, PerturbationProbe, TracePosition } from "../../simulators/faults/probe.ts";
import type { RunResultWithProbe } from "../run/perturbed.ts";

export interface PerturbationCandidate {
  perturbation: Perturbation;
  /** How many events come before it. */
  seq: number;
  /** Its type, without its position. */
  kind: string;
  /** With `kind`, this tells it from the others at its place in the flow. */
  target: string;
  /** It finds little that other candidates do not, so it is tried less often. */
  isMinor: boolean;
}

/** Longer than a typical silence prompt, a short hold, and a session timeout. */
const CALLER_SILENCES_MS = [10_000, 120_000, 1_860_000];
/** The longest stays within the grace that a tool gets after a hang-up. */
const CALL_DELAYS_MS = [1000, 5000, 20_000];
/** Limits for a tool that polls, which could otherwise give thousands of candidates. */
const MAX_CONSECUTIVE_WAITS_SAMPLED = 8;
const MAX_INTERLEAVINGS_PER_CALL = 24;

/** The commonest perturbations come first, so that a finding is named after the simplest of its causes. */
export function perturbationCandidates({ result: { events }, probe }: RunResultWithProbe): PerturbationCandidate[] {
  const moments = findInjectionPoints(events, probe.steps);
  const firstTurn = events.findIndex(({ type }) => type === "caller_turn");
  const lastLine = probe.lines.at(-2)?.seq ?? -1;
  const acts = (
    caller: Extract<Perturbation, { caller: string }>["caller"],
    when: InjectionPoint[] = moments,
  ): PerturbationCandidate[] =>
    when.map(({ on, afterMs, seq, wait }) => ({
      perturbation: { caller, on, ...(afterMs > 0 ? { afterMs } : {}) },
      seq,
      kind: caller,
      target: `${on.event} ${on.of} ${wait}`,
      isMinor: caller !== "hangsUp" && caller !== "interrupts",
    }));
  const spans = toolCallTimeSpans(events, probe);
  // A perturbed playback would no longer follow its recording.
  const firstSeq = firstSeqAfterPlayback(events);
  return [
    ...acts("hangsUp"),
    ...acts("interrupts"),
    ...probe.toolCalls.flatMap((call) =>
      [...interleavingDelaysMs(call, spans, probe.steps), ...CALL_DELAYS_MS].map((lateMs) =>
        callPerturbationCandidate(call, { tool: call.name, lateMs }),
      ),
    ),
    ...probe.toolCalls.flatMap((call) => {
      // A script never retries, so losing a result could expose no bug.
      const lost = probe.scripted.has(call.agent) ? [] : (["afterRunning"] as const);
      return (["once", ...lost, "fromThenOn"] as const).map((fails) =>
        callPerturbationCandidate(call, { tool: call.name, fails }),
      );
    }),
    ...probe.lines.flatMap(({ seq }, index) =>
      CALLER_SILENCES_MS.map((silenceMs) => ({
        perturbation: { silenceMs, beforeLine: index + 1 },
        seq,
        kind: `silence ${silenceMs}`,
        target: "",
        isMinor: false,
      })),
    ),
    ...acts(
      "repeats",
      moments.filter(({ seq }) => firstTurn >= 0 && seq > firstTurn),
    ),
    ...acts(
      "goesOn",
      moments.filter(({ seq }) => seq < lastLine),
    ),
    ...probe.modelCalls.flatMap((call) => [
      ...CALL_DELAYS_MS.map((lateMs) => callPerturbationCandidate(call, { model: call.name, lateMs })),
      ...(["once", "fromThenOn"] as const).map((fails) => callPerturbationCandidate(call, { model: call.name, fails })),
    ]),
    ...acts("stops"),
  ].filter(({ seq }) => seq >= firstSeq);
}

function callPerturbationCandidate({ name, nth, seq }: CallPosition, what: CallFault): PerturbationCandidate {
  const kind = `${"tool" in what ? "tool" : "model"} ${name} ${"fails" in what ? what.fails : "late"}`;
  const isMinor = "model" in what && !("fails" in what && what.fails === "fromThenOn");
  return { perturbation: { ...what, nth }, seq, kind, target: "lateMs" in what ? `${what.lateMs}` : "", isMinor };
}

interface InjectionPoint {
  on: EventAnchor;
  afterMs: number;
  seq: number;
  /** How many timers have fired since the anchor. */
  wait: number;
}

/**
 * A perturbation can only happen between two timers. So there is a moment after each burst of events, anchored to the
 * one that ranks highest in `ANCHOR_EVENT_TYPES`, and a moment in the middle of each wait.
 */
function findInjectionPoints(events: readonly TraceEvent[], steps: readonly TracePosition[]): InjectionPoint[] {
  const timesAt = new Map<number, number[]>();
  for (const { seq, atMs } of steps) {
    if (!timesAt.has(seq)) timesAt.set(seq, []);
    timesAt.get(seq)?.push(atMs);
  }
  const read = createEventAnchorNamer();
  const rank = ({ event }: EventAnchor): number => ANCHOR_EVENT_TYPES.indexOf(event);
  const moments: InjectionPoint[] = [];
  let best: EventAnchor | undefined;
  for (const [index, event] of events.entries()) {
    if (event.type === "ending") break;
    const anchor = read(event);
    if (anchor && (!best || rank(anchor) <= rank(best))) best = anchor;
    const seq = index + 1;
    const callerIsNext = ["caller_turn", "caller_started", "ending"].includes(events[seq]?.type ?? "");
    if (!best || !(timesAt.has(seq) || callerIsNext)) continue;
    const on = best;
    const middles = midpointsBetween([event.atMs, ...(timesAt.get(seq) ?? [])]);
    sampleEvenly(middles, MAX_CONSECUTIVE_WAITS_SAMPLED).forEach((atMs, wait) => {
      if (atMs > event.atMs) moments.push({ on, afterMs: atMs - event.atMs, seq, wait });
    });
    moments.push({ on, afterMs: 0, seq, wait: 0 });
    best = undefined;
  }
  return moments;
}

/** A whole number between each of the sorted `values` and the next that differs. */
function midpointsBetween(values: readonly number[]): number[] {
  return values.flatMap((value, index) => {
    const next = values[index + 1] ?? value;
    return next > value ? [Math.floor((value + next) / 2)] : [];
  });
}

/** At most `most` of `values`, evenly spaced, with the first and the last. */
function sampleEvenly<Value>(values: readonly Value[], most: number): readonly Value[] {
  if (values.length <= most) return values;
  return Array.from(
    { length: most },
    (_, index) => values[Math.round((index * (values.length - 1)) / (most - 1))] as Value,
  );
}

interface ToolCallTimeSpan {
  startMs: number;
  endMs: number;
  /** The calls that ran concurrently, without those nested in it or around it. */
  peers: ToolCallTimeSpan[];
}

function toolCallTimeSpans(
  events: readonly TraceEvent[],
  { toolCalls }: PerturbationProbe,
): Map<CallPosition, ToolCallTimeSpan> {
  const open = new Map<number, { span: ToolCallTimeSpan; session: number; agent: string }>();
  const unclaimed = new Map<string, ToolCallTimeSpan[]>();
  for (const event of events) {
    if (event.type === "tool_call") {
      const { id, session, agent, name, atMs } = event;
      const span: ToolCallTimeSpan = { startMs: atMs, endMs: atMs, peers: [] };
      for (const other of open.values()) {
        const children = session !== MAIN_SESSION_ID && other.session !== MAIN_SESSION_ID;
        if (!children && (other.session !== session || other.agent !== agent)) continue;
        span.peers.push(other.span);
        other.span.peers.push(span);
      }
      open.set(id, { span, session, agent });
      unclaimed.set(`${atMs} ${name}`, [...(unclaimed.get(`${atMs} ${name}`) ?? []), span]);
    } else if (event.type === "tool_result") {
      const { span } = open.get(event.id) ?? {};
      if (span) span.endMs = event.atMs;
      open.delete(event.id);
    }
  }
  const alone = { startMs: 0, endMs: 0, peers: [] };
  return new Map(toolCalls.map((call) => [call, unclaimed.get(`${call.atMs} ${call.name}`)?.shift() ?? alone]));
}

/** A delay for each distinct interleaving of the timers of `call` with those of the calls that run concurrently. */
function interleavingDelaysMs(
  call: CallPosition,
  spans: Map<CallPosition, ToolCallTimeSpan>,
  steps: readonly TracePosition[],
): readonly number[] {
  const { startMs, endMs, peers } = spans.get(call) as ToolCallTimeSpan;
  if (peers.length === 0) return [];
  const lastMs = Math.max(...peers.map((peer) => peer.endMs));
  const times = [...new Set([startMs, ...steps.map(({ atMs }) => atMs)])];
  const upTo = (limitMs: number): readonly number[] =>
    sampleEvenly(
      times.filter((atMs) => atMs >= startMs && atMs <= limitMs),
      MAX_INTERLEAVINGS_PER_CALL,
    );
  const others = upTo(lastMs);
  // The interleaving changes at each delay that makes one of its timers coincide with one of theirs.
  const meetings = upTo(endMs).flatMap((own) => others.map((other) => other - own).filter((ms) => ms >= 0));
  meetings.sort((a, b) => a - b);
  const delays = [...midpointsBetween(meetings), (meetings.at(-1) ?? 0) + 1].map((ms) => Math.max(1, ms));
  return sampleEvenly([...new Set(delays)], MAX_INTERLEAVINGS_PER_CALL);
}
