/** What was said and done in a run, without its times, ids or order of keys. Two runs are compared by these. */
import stableStringify from "safe-stable-stringify";
import { answerSourcesOf } from "../../../engine/trace/answer-sources.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../../engine/trace/events.ts";
import { incompleteReplyOf } from "../../../engine/trace/finish-reason.ts";
import { type Json, parseToolArgumentsOrText } from "../../../engine/trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import { describeRoomAction } from "../../../engine/trace/room-action.ts";
import { type TranscriptRow, transcriptRowsOf } from "../../../engine/trace/rows.ts";

export interface Act {
  /** The event whose row shows it. */
  seq: number;
  signature: string;
  /** The events between which timing could move it. Acts that overlap are parallel. */
  from: number;
  to: number;
  /** A tool call's result, or all that a sub-agent did. */
  parts: Act[];
  /** A sub-agent's first message, which tells it from others of its name. */
  brief?: string;
}

/** `other` is the trace that it is to be compared with. */
export function actsOf(events: readonly TraceEvent[], other: readonly TraceEvent[]): Act[] {
  const calls = modelCallsOf(events);
  const sources = answerSourcesOf(events, calls);
  const main: Act[] = [];
  const spawns = new Map<number, Act>();
  const toolCalls = new Map<number, Act>();
  const add = (act: Act, session: number): void => void (spawns.get(session)?.parts ?? main).push(act);
  const roundStarts = roundStartsByCallId(events);
  /** The main session's tool calls that have no result yet. */
  const running = new Set<Act>();
  const ordinals = { speech: 0, caller: 0 };

  for (const row of transcriptRowsOf(events)) {
    const content = contentOf(row);
    if (!content) continue;
    const { seq } = row;
    // Utterances can overlap, yet each speaker's are heard in order.
    const ordinal = row.type === "speech" ? ++ordinals.speech : row.type === "caller_turn" ? ++ordinals.caller : 0;
    const act = actAt(seq, [row.type, ordinal, ...content]);
    if (row.type === "tool_result") {
      const call = toolCalls.get(row.id);
      if (call) Object.assign(call, { to: seq, parts: [act] });
      running.delete(call as Act);
    } else if (row.type === "transition" && row.kind === "spawn") {
      act.from = [...running].at(-1)?.from ?? seq;
      act.brief = calls.find(({ session }) => session === row.session)?.thread.last?.text;
      spawns.set(row.session, act);
      main.push(act);
    } else {
      const session = "session" in row ? row.session : MAIN_SESSION_ID;
      if (row.type === "tool_call") {
        act.from = roundStarts.get(row.id) ?? seq;
        toolCalls.set(row.id, act);
        if (session === MAIN_SESSION_ID) running.add(act);
      } else if ("durationMs" in row) act.from = sources.get(seq)?.seq ?? firstEventSince(events, seq, row.atMs);
      add(act, session);
      Object.assign(spawns.get(session) ?? {}, { to: seq });
    }
  }
  // An answer that either run passed on is compared where it was, so that the runs part at the speech or the return.
  const passedOn = new Set([...passedOnAnswerKeysOf(events), ...passedOnAnswerKeysOf(other)]);
  for (const [call, key] of answerKeysOf(calls)) {
    const content = modelOutcomeOf(call, passedOn.has(key));
    if (content) add(actAt(call.seq, ["model", call.agent, ...content]), call.session);
  }
  for (const acts of [main, ...[...spawns.values()].map(({ parts }) => parts)]) acts.sort((a, b) => a.from - b.from);
  return main;
}

const actAt = (seq: number, content: unknown[]): Act => ({
  seq,
  signature: stableStringify(content) ?? "",
  from: seq,
  to: seq,
  parts: [],
});

/** An app's tool gives its result as the JSON text that the model is shown. */
const parsedIfJson = (value: Json | undefined): Json | undefined =>
  typeof value === "string" && /^[[{]/.test(value) ? parseToolArgumentsOrText(value) : value;

/** Each value is wrapped in an object where a missing one must differ from null. */
function contentOf(row: TranscriptRow): unknown[] | undefined {
  switch (row.type) {
    case "caller_turn":
      return [row.text, row.said];
    case "caller_sound":
    case "late_delivery":
      return [row.text];
    case "words_dropped":
      return [row.text, row.reason];
    case "speech":
      return [row.agent, row.text, row.unheard];
    case "synthesis_failed":
      return [row.agent, row.error];
    case "tool_call":
      return [row.agent, row.name, parsedIfJson(row.input)];
    case "tool_result":
      return [{ output: parsedIfJson(row.call.output) }, row.call.error];
    case "transition":
      return [row.kind, row.from, row.stack, row.cause, { result: parsedIfJson(row.result) }, row.error];
    case "error":
      return [row.agent, row.message];
    case "room_action":
      return [describeRoomAction(row)];
    case "stack_uncertain":
    case "ending":
      return [row.reason];
    case "playback_ended":
      return [];
    case "model_request":
    case "model_response":
      return undefined;
  }
}

/** Names each answer alike in both runs: by its agent, its text, and how often the agent has given that text. */
function answerKeysOf(calls: readonly ModelCall[]): Map<ModelCall, string> {
  const used = calls.filter(({ discarded }) => !discarded);
  const groups = Map.groupBy(used, ({ agent, response }) => `${agent}\0${response?.text}`);
  return new Map([...groups].flatMap(([key, alike]) => alike.map((call, nth) => [call, `${key}\0${nth}`] as const)));
}

function passedOnAnswerKeysOf(events: readonly TraceEvent[]): string[] {
  const calls = modelCallsOf(events);
  const keys = answerKeysOf(calls);
  return [...answerSourcesOf(events, calls).values()].flatMap((call) => keys.get(call) ?? []);
}

/** What a model call gave that no other act shows. One that was cancelled is a matter of timing. */
function modelOutcomeOf({ response }: ModelCall, isPassedOn: boolean): unknown[] | undefined {
  if (!response || response.cancelled) return undefined;
  const content = [response.error, incompleteReplyOf(response)?.code, isPassedOn ? undefined : response.text];
  return content.some((each) => each !== undefined) ? content.map(parsedIfJson) : undefined;
}

/** The `seq` of the model response that asked for each tool call. */
function roundStartsByCallId(events: readonly TraceEvent[]): Map<number, number> {
  const entries = events.flatMap((event, seq) =>
    event.type === "model_response" ? (event.calls ?? []).map(({ id }) => [id, seq] as const) : [],
  );
  return new Map(entries);
}

function firstEventSince(events: readonly TraceEvent[], seq: number, atMs: number): number {
  let first = seq;
  while ((events[first - 1]?.atMs ?? -1) >= atMs) first--;
  return first;
}
