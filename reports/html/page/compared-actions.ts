/** What was said and done in a run, without its times, ids or order of keys. Two runs are compared by these. */
import stableStringify from "safe-stable-stringify";
import { answerSourcesOf } from "../../../engine/trace/answer-sources.ts";
import { MAIN_SESSION_ID, type TraceEvent } from "../../../engine/trace/events.ts";
import { incompleteReplyProblemOf } from "../../../engine/trace/finish-reason.ts";
import { type Json, parseToolArgumentsOrText } from "../../../engine/trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import { describeRoomAction } from "../../../engine/trace/room-action.ts";
import { type TranscriptRow, transcriptRowsOf } from "../../../engine/trace/rows.ts";

export interface ComparedAction {
  /** The event whose row shows it. */
  seq: number;
  signature: string;
  /** The events between which timing could move it. Actions that overlap are parallel. */
  from: number;
  to: number;
  /** A tool call's result, or all that a sub-agent did. */
  parts: ComparedAction[];
  /** A sub-agent's first message, which tells it from others of its name. */
  brief?: string;
}

/** In the order of `from`. `other` is the trace that it is to be compared with. */
export function comparedActionsOf(events: readonly TraceEvent[], other: readonly TraceEvent[]): ComparedAction[] {
  const calls = modelCallsOf(events);
  const startOf = createActionStartSeqFinder(events, calls);
  const main: ComparedAction[] = [];
  const [spawns, toolCalls] = [new Map<number, ComparedAction>(), new Map<number, ComparedAction>()];
  const actionsIn = (session: number): ComparedAction[] => spawns.get(session)?.parts ?? main;
  let utterances = 0;

  for (const row of transcriptRowsOf(events)) {
    const content = comparedValuesOfRow(row);
    if (!content) continue;
    // A speech can be ready before the last has ended, yet they are heard in order.
    const action = createComparedAction(
      row.seq,
      [row.type, row.type === "speech" && ++utterances, ...content],
      startOf(row),
    );
    const session = "session" in row ? row.session : MAIN_SESSION_ID;
    const parent = row.type === "tool_result" ? toolCalls.get(row.id) : spawns.get(session);
    (parent?.parts ?? main).push(action);
    if (parent) parent.to = row.seq;
    if (row.type === "tool_call") toolCalls.set(row.id, action);
    else if (row.type === "transition" && row.kind === "spawn") {
      action.brief = calls.find((call) => call.session === session)?.thread.last?.text;
      spawns.set(session, action);
    }
  }
  // An answer that either run passed on is compared where it was, so that the runs part at the speech or the return.
  const passedOn = new Set([...spokenOrReturnedAnswerKeysOf(events), ...spokenOrReturnedAnswerKeysOf(other)]);
  const keys = answerKeysOf(calls);
  for (const call of calls) {
    const content = modelOutcomeOf(call, passedOn.has(keys.get(call) ?? ""));
    if (content) actionsIn(call.session).push(createComparedAction(call.seq, ["model", call.agent, ...content]));
  }
  for (const session of [MAIN_SESSION_ID, ...spawns.keys()]) actionsIn(session).sort((a, b) => a.from - b.from);
  return main;
}

/** An action could have begun once its cause had: the model call that wrote a speech, or that asked for a round of calls. */
function createActionStartSeqFinder(
  events: readonly TraceEvent[],
  calls: readonly ModelCall[],
): (row: TranscriptRow) => number {
  const sources = answerSourcesOf(events, calls);
  const roundStarts = roundStartsByCallId(events);
  /** By the id of each call of the main session that has no result yet. */
  const running = new Map<number, number>();
  return (row) => {
    if (row.type === "tool_call") {
      const start = roundStarts.get(row.id) ?? row.seq;
      if (row.session === MAIN_SESSION_ID) running.set(row.id, start);
      return start;
    }
    if (row.type === "tool_result") running.delete(row.id);
    if (row.type === "transition" && row.kind === "spawn") return [...running.values()].at(-1) ?? row.seq;
    return "durationMs" in row
      ? (sources.get(row.seq)?.seq ?? firstSeqAtOrAfterMs(events, row.seq, row.atMs))
      : row.seq;
  };
}

const createComparedAction = (seq: number, content: unknown[], from: number = seq): ComparedAction => ({
  seq,
  signature: stableStringify(content) ?? "",
  from,
  to: seq,
  parts: [],
});

/** An app's tool gives its result as the JSON text that the model is shown. */
export const parsedIfJson = (value: Json | undefined): Json | undefined =>
  typeof value === "string" && /^[[{]/.test(value) ? parseToolArgumentsOrText(value) : value;

/** A value is put in an object where a missing one must differ from null. */
function comparedValuesOfRow(row: TranscriptRow): unknown[] | undefined {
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

function spokenOrReturnedAnswerKeysOf(events: readonly TraceEvent[]): string[] {
  const calls = modelCallsOf(events);
  const keys = answerKeysOf(calls);
  return [...answerSourcesOf(events, calls).values()].flatMap((call) => keys.get(call) ?? []);
}

/** What a model call gave that no other action shows. Whether an answer is cancelled or discarded is a matter of timing. */
function modelOutcomeOf({ response, discarded }: ModelCall, isPassedOn: boolean): unknown[] | undefined {
  if (!response || response.cancelled) return undefined;
  const content = discarded
    ? [response.error]
    : [response.error, incompleteReplyProblemOf(response)?.code, isPassedOn ? undefined : response.text];
  return content.some((each) => each !== undefined) ? content.map(parsedIfJson) : undefined;
}

/** The `seq` of the model response that asked for each tool call. */
function roundStartsByCallId(events: readonly TraceEvent[]): Map<number, number> {
  const entries = events.flatMap((event, seq) =>
    event.type === "model_response" ? (event.calls ?? []).map(({ id }) => [id, seq] as const) : [],
  );
  return new Map(entries);
}

function firstSeqAtOrAfterMs(events: readonly TraceEvent[], seq: number, atMs: number): number {
  let first = seq;
  while ((events[first - 1]?.atMs ?? -1) >= atMs) first--;
  return first;
}
