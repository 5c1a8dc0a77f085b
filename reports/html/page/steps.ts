/** The rows of a transcript, as the page draws them. */
import { agentSpansOf } from "../../../engine/trace/agent-spans.ts";
import { answerSourcesOf } from "../../../engine/trace/answer-sources.ts";
import type { EndReason, TraceEvent } from "../../../engine/trace/events.ts";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import { describeRoomAction } from "../../../engine/trace/room-action.ts";
import { inStartOrder, type TranscriptRow, transcriptRowsOf } from "../../../engine/trace/rows.ts";
import { turnsOf } from "../../../engine/trace/turns.ts";
import type { PagePerturbation, PagePerturbations } from "../perturbations.ts";
import { type DomChild, el } from "./dom.ts";
import { barDurationMs, callerPhraseDurationsMsOf, unfinishedCallerSpeechBar } from "./lanes.ts";
import { modelCallRow } from "./model-call.ts";
import * as views from "./step-views.ts";

export interface TranscriptStep {
  /** A perturbation lies between two events, so its `seq` ends in a half. */
  seq: number;
  /** That of a tool's result, where it shares the row of its call. */
  resultSeq?: number;
  /** When it began. */
  atMs: number;
  kind: "caller" | "speech" | "tool" | "model" | "transition" | "note" | "problem" | "perturbation";
  agent?: string;
  /** Tells apart sub-agents of one name. */
  session?: number;
  /** Offbook made up these words, for want of an answer in the script or the tape. */
  isFallback?: boolean;
  body(): DomChild;
}

type StepContent = Omit<TranscriptStep, "seq" | "atMs">;

const ENDING_LABELS: Record<EndReason, string> = {
  finished: "The caller hangs up, with no more to say",
  "hang-up": "The caller hangs up",
  stop: "The caller sends Stop",
  agent: "The agent ends the conversation",
  failure: "The conversation ends on that error",
};

/** `partedSeq` is where the run parts from another. */
export function transcriptStepsOf(
  events: readonly TraceEvent[],
  perturbed?: PagePerturbations,
  partedSeq?: number,
): TranscriptStep[] {
  const contentOf = createStepContentBuilder(events, perturbed?.fallbackRequests ?? []);
  const steps: TranscriptStep[] = transcriptRowsOf(events).flatMap((row) => {
    const content = contentOf(row);
    const session = "call" in row && row.call ? row.call.session : "session" in row ? row.session : undefined;
    return content ? { ...content, seq: row.seq, atMs: row.atMs, session } : [];
  });
  steps.push(...unfinishedCallerSpeechSteps(events), ...perturbationSteps(events, perturbed?.perturbations ?? []));
  return withResultsBesideCalls(inStartOrder(steps.sort((a, b) => a.seq - b.seq)), events, partedSeq);
}

function createStepContentBuilder(
  events: readonly TraceEvent[],
  fallbackRequests: readonly number[],
): (row: TranscriptRow) => StepContent | undefined {
  const models = new Map(modelCallsOf(events).map((call) => [call.seq, call]));
  const turns = new Map(turnsOf(events).map((turn) => [turn.turn, turn]));
  const phraseLengthsMs = callerPhraseDurationsMsOf(events);
  const spanEnds = new Map(agentSpansOf(events).agentSpans.map(({ seq, endSeq }) => [seq, events[endSeq]?.atMs]));
  const sources = answerSourcesOf(events, [...models.values()]);
  const passedOn = new Set(sources.values());
  const isFallback = (call: ModelCall | undefined): boolean => fallbackRequests.includes(call?.seq ?? -1);
  const note = (text: string): StepContent => ({ kind: "note", body: () => text });
  return (row) => {
    switch (row.type) {
      case "caller_turn":
        return {
          kind: "caller",
          body: () => views.callerTurnView(row, turns.get(row.turn), phraseLengthsMs.get(row.seq)),
        };
      case "caller_sound":
        return { kind: "caller", body: () => views.callerSoundView(row) };
      case "words_dropped":
        return note(`Dropped “${row.text}”: ${row.reason}`);
      case "late_delivery":
        return note(`${row.agent} got the dropped “${row.text}” with the next turn`);
      case "synthesis_failed":
        return { kind: "problem", agent: row.agent, body: () => `Synthesis failed: ${row.error}` };
      case "speech": {
        const body = (): DomChild => views.speechView(row);
        return { kind: "speech", agent: row.agent, isFallback: isFallback(sources.get(row.seq)), body };
      }
      case "tool_call":
        return { kind: "tool", agent: row.agent, body: () => views.toolCallView(row.call) };
      case "tool_result":
        return row.call && { kind: "tool", agent: row.call.agent, body: () => views.toolResultView(row.call) };
      case "model_request": {
        const call = models.get(row.seq) as ModelCall;
        const options = { kept: row.keep, showsAnswer: !passedOn.has(call) };
        return {
          kind: "model",
          agent: row.agent,
          isFallback: isFallback(call),
          body: () => modelCallRow(call, options),
        };
      }
      case "transition": {
        const stayMs = (spanEnds.get(row.seq) ?? row.atMs) - row.atMs;
        return {
          kind: "transition",
          isFallback: isFallback(sources.get(row.seq)),
          body: () => views.transitionView(row, stayMs),
        };
      }
      case "error":
        return { kind: "problem", agent: row.agent, body: () => row.message };
      case "room_action":
        return note(`The app ${describeRoomAction(row)}`);
      case "stack_uncertain":
        return note(`The stack is uncertain. ${row.reason}`);
      case "playback_ended":
        return note("The playback ends");
      case "ending":
        return note(ENDING_LABELS[row.reason]);
      case "model_response":
        return undefined;
    }
  };
}

/**
 * A result that comes after other rows keeps a row of its own, so that no row shows what had yet to happen. So does
 * one at which two runs part, since both made its call.
 */
function withResultsBesideCalls(
  steps: readonly TranscriptStep[],
  events: readonly TraceEvent[],
  partedSeq: number | undefined,
): TranscriptStep[] {
  const merged: TranscriptStep[] = [];
  for (const step of steps) {
    const last = merged.at(-1);
    const [call, result] = [last && events[last.seq], events[step.seq]];
    const answersLast = call?.type === "tool_call" && result?.type === "tool_result" && call.id === result.id;
    if (last && answersLast && step.seq !== partedSeq) {
      const body = (): DomChild => [last.body(), el("div", "beside-call", step.body())];
      merged.splice(-1, 1, { ...last, resultSeq: step.seq, body });
    } else merged.push(step);
  }
  return merged;
}

function unfinishedCallerSpeechSteps(events: readonly TraceEvent[]): TranscriptStep[] {
  const line = unfinishedCallerSpeechBar(events);
  if (!line) return [];
  const body = (): DomChild => views.unfinishedCallerSpeechView(line.label, barDurationMs(line, events));
  return [{ kind: "caller", seq: line.from, atMs: events[line.from]?.atMs ?? 0, body }];
}

/** The row of a perturbation, if the run says where it happened. */
export const perturbationSeqOf = ({ eventsBefore }: PagePerturbation): number | undefined =>
  typeof eventsBefore === "number" ? eventsBefore - 0.5 : undefined;

function perturbationSteps(events: readonly TraceEvent[], all: readonly PagePerturbation[]): TranscriptStep[] {
  return all.flatMap((each, index) => {
    const seq = perturbationSeqOf(each);
    if (seq === undefined) return [];
    const { atMs = 0 } = events[each.causesNextEvent ? Math.ceil(seq) : Math.floor(seq)] ?? {};
    return { kind: "perturbation", seq, atMs, body: () => views.perturbationView(each, index) };
  });
}
