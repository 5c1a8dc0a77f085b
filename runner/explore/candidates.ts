/** Lists the perturbations that could be applied to one run. */
import {
  ANCHOR_EVENT_TYPES,
  type CallFault,
  type Departure,
  type EventAnchor,
  type Perturbation,
} from "../../engine/scenario/perturbation.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../engine/trace/events.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { createEventAnchorNamer } from "../../simulators/faults/anchors.ts";
import type { CallPosition, TracePosition } from "../../simulators/faults/probe.ts";
import type { RunOutline } from "./outline.ts";

export interface PerturbationCandidate {
  perturbation: Perturbation;
  /** How many events come before it. */
  seq: number;
  /** Its type, without its position. */
  kind: string;
  /** Candidates with the same `kind` and `target` do the same thing, at different places or in different runs. */
  target: string;
  /** Tells apart those of one kind and `seq` that fall between different timers, which the trace may not show. */
  race?: number;
  /** Another candidate falls between the same two timers, and stands for it in combinations. */
  isOnlyTriedAlone?: boolean;
  /** It finds little that other candidates do not, so it is tried less often. */
  isMinor: boolean;
}

/** Longer than a typical silence prompt, a short hold, and a session timeout. */
const CALLER_SILENCES_MS = [10_000, 120_000, 1_860_000];
/** One that a turn survives, one that ends it, and one that leaves time for an answer. */
const CALLER_PAUSES_MS = [300, 900, 4000];
/** A turn is detected before the words come, or the caller has time to wonder. */
const SPEECH_DELAY_MS = 3000;
/** The longest stays within the grace that a tool gets after a hang-up. */
const CALL_DELAYS_MS = [1000, 5000, 20_000];
/** Limits for a tool that polls, which could otherwise give thousands of candidates. */
const MAX_CONSECUTIVE_WAITS_SAMPLED = 8;
const MAX_INTERLEAVINGS_PER_CALL = 24;

/** The commonest perturbations come first, so that a finding is named after the simplest of its causes. */
export function perturbationCandidates(run: RunOutline): PerturbationCandidate[] {
  const { events } = run;
  const moments = findInjectionPoints(events, run.steps);
  const firstTurn = events.findIndex(({ type }) => type === "caller_turn");
  const hasVoice = events.some(({ type }) => type === "caller_started");
  const lastLine = run.lines.at(-2)?.seq ?? -1;
  const acts = (
    caller: Extract<Perturbation, { caller: string }>["caller"],
    when: InjectionPoint[] = moments,
  ): PerturbationCandidate[] =>
    when.map(({ on, next, afterMs, seq, wait, isInstant, hasMidpoint }) => ({
      perturbation: { caller, on, ...(afterMs > 0 ? { afterMs } : {}) },
      seq,
      kind: caller,
      target: `${on.event} ${on.of} ${wait} ${isInstant} ${next?.event} ${next?.of}`,
      race: wait,
      isOnlyTriedAlone: hasMidpoint,
      isMinor: caller !== "hangsUp" && caller !== "interrupts",
    }));
  const spans = toolCallTimeSpans(run);
  // A perturbed playback would no longer follow its recording.
  const firstSeq = firstSeqAfterPlayback(events);
  return [
    ...acts("hangsUp"),
    ...acts("interrupts"),
    ...run.toolCalls.flatMap((call) => [
      ...interleavingDelaysMs(call, spans, run.steps).map((lateMs, rank) => ({
        ...callPerturbationCandidate(call, { tool: call.name, lateMs }),
        // The delays differ in every run, and would each count as never tried.
        target: `interleaving ${rank}`,
        race: lateMs,
      })),
      ...CALL_DELAYS_MS.map((lateMs) => callPerturbationCandidate(call, { tool: call.name, lateMs })),
    ]),
    ...run.toolCalls.flatMap((call) => {
      // A script never retries, so losing a result could expose no bug.
      const lost = run.scriptedAgents.includes(call.agent) ? [] : (["afterRunning"] as const);
      return (["once", ...lost, "fromThenOn"] as const).map((fails) =>
        callPerturbationCandidate(call, { tool: call.name, fails }),
      );
    }),
    ...run.lines.flatMap(({ seq }, index) =>
      CALLER_SILENCES_MS.map((silenceMs) => ({
        perturbation: { silenceMs, beforeLine: index + 1 },
        seq,
        kind: "silence",
        target: `${silenceMs} ${index}`,
        isMinor: silenceMs !== CALLER_SILENCES_MS.at(-1),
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
    ...run.modelCalls.flatMap((call) => [
      ...CALL_DELAYS_MS.map((lateMs) => callPerturbationCandidate(call, { model: call.name, lateMs })),
      ...(["once", "fromThenOn"] as const).map((fails) => callPerturbationCandidate(call, { model: call.name, fails })),
    ]),
    ...acts("stops"),
    ...(hasVoice
      ? [...acts("backchannels"), ...acts("makesNoise"), ...pauseCandidates(run), ...speechCandidates(run)]
      : []),
  ].filter(({ seq }) => seq >= firstSeq);
}

function pauseCandidates({ lines }: RunOutline): PerturbationCandidate[] {
  return lines.flatMap(({ seq, canPause }, index) =>
    (canPause ? CALLER_PAUSES_MS : []).map((pauseMs) => ({
      perturbation: { pauseMs, inLine: index + 1 },
      seq,
      kind: "pause",
      target: `${pauseMs} ${index}`,
      isMinor: pauseMs === CALLER_PAUSES_MS[0],
    })),
  );
}

function speechCandidates({ speechCalls }: RunOutline): PerturbationCandidate[] {
  return speechCalls.flatMap((call) => [
    callPerturbationCandidate(call, { speech: call.name, lateMs: SPEECH_DELAY_MS }),
    callPerturbationCandidate(call, { speech: call.name, fails: "once" }),
  ]);
}

/** Whether adding `next` to `earlier` can give a run that no other set gives. `atOnce`: no event follows the last of them. */
export function canAppendPerturbation(earlier: readonly Perturbation[], next: Perturbation, atOnce: boolean): boolean {
  const last = earlier.at(-1);
  // Such a moment is before the last act, so the pair is listed in the other order.
  if (atOnce && last && "caller" in last && "caller" in next) return false;
  return earlier.every((each) => {
    if ("silenceMs" in each && "silenceMs" in next) return each.beforeLine !== next.beforeLine;
    if ("pauseMs" in each && "pauseMs" in next) return each.inLine !== next.inLine;
    if (!("nth" in each && "nth" in next) || calleeOf(each) !== calleeOf(next)) return true;
    const hasFailed = "fails" in each && (each.nth === next.nth || each.fails === "fromThenOn");
    if (hasFailed) return "lateMs" in next;
    return each.nth !== next.nth || "lateMs" in each !== "lateMs" in next;
  });
}

const calleeOf = (call: CallFault | Departure): string =>
  "tool" in call ? `tool ${call.tool}` : "model" in call ? `model ${call.model}` : call.speech;

function callPerturbationCandidate({ nth, seq }: CallPosition, what: CallFault): PerturbationCandidate {
  const kind = `${calleeOf(what)} ${"fails" in what ? what.fails : "late"}`;
  const isMinor =
    "lateMs" in what ? CALL_DELAYS_MS.slice(0, -1).includes(what.lateMs) : "model" in what && what.fails === "once";
  return { perturbation: { ...what, nth }, seq, kind, target: "lateMs" in what ? `${what.lateMs}` : "", isMinor };
}

interface InjectionPoint {
  on: EventAnchor;
  /** The anchor of the next burst of events. */
  next?: EventAnchor;
  afterMs: number;
  seq: number;
  /** How many timers have fired since the anchor. */
  wait: number;
  /** No time passes before the next event. The same two events with time between them are another race. */
  isInstant: boolean;
  /** It begins a wait that has a moment in its middle. */
  hasMidpoint?: boolean;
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
    const isInstant = events[seq]?.atMs === event.atMs;
    for (let at = moments.length - 1; at >= 0 && !moments[at]?.next; at--) (moments[at] as InjectionPoint).next = on;
    const middles = midpointsBetween([event.atMs, ...(timesAt.get(seq) ?? [])]);
    sampleEvenly(middles, MAX_CONSECUTIVE_WAITS_SAMPLED).forEach((atMs, wait) => {
      if (atMs > event.atMs) moments.push({ on, afterMs: atMs - event.atMs, seq, wait, isInstant });
    });
    moments.push({
      on,
      afterMs: 0,
      seq,
      wait: 0,
      isInstant,
      hasMidpoint: timesAt.get(seq)?.[0] !== event.atMs && (middles[0] ?? 0) > event.atMs,
    });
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

function toolCallTimeSpans({ events, toolCalls }: RunOutline): Map<CallPosition, ToolCallTimeSpan> {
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
