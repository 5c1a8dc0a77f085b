/** The rows of a transcript, as the page draws them. */
import {
  type CallerTurn,
  type EndReason,
  MAIN_SESSION_ID,
  type Speech,
  type TraceEvent,
  type Transition,
} from "../../../engine/trace/events.ts";
import { jsonValueToText } from "../../../engine/trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../../engine/trace/model-calls.ts";
import { describeRoomAction } from "../../../engine/trace/room-action.ts";
import { inStartOrder, type TranscriptRow, transcriptRowsOf } from "../../../engine/trace/rows.ts";
import { type Turn, turnsOf } from "../../../engine/trace/turns.ts";
import type { ToolCall } from "../../../engine/trace/views.ts";
import { formatDuration, toSingleLine, truncateText } from "../../text.ts";
import { type DomChild, el } from "./dom.ts";
import { modelCallRow } from "./model-call.ts";
import { collapsible } from "./parts.ts";

export interface TranscriptStep {
  seq: number;
  /** When it began. */
  atMs: number;
  kind: "caller" | "speech" | "tool" | "model" | "transition" | "note" | "problem";
  agent?: string;
  /** Tells apart sub-agents of one name. */
  session?: number;
  /** The event without its time. Two runs diverge where this differs. A model call has none. */
  signature?: string;
  body(): DomChild;
}

type StepContent = Omit<TranscriptStep, "seq" | "atMs">;

const MAX_INLINE_VALUE_CHARS = 220;
const ENDING_LABELS: Record<EndReason, string> = {
  finished: "The caller hangs up, with no more to say",
  "hang-up": "The caller hangs up",
  stop: "The caller sends Stop",
  agent: "The agent ends the conversation",
  failure: "The conversation ends on that error",
};

export function transcriptStepsOf(events: readonly TraceEvent[]): TranscriptStep[] {
  const models = new Map(modelCallsOf(events).map((call) => [call.seq, call]));
  const turns = new Map(turnsOf(events).map((turn) => [turn.turn, turn]));
  const nesting = delegatingToolCallIds(events);
  const draftOf = (event: TranscriptRow): StepContent | undefined => {
    switch (event.type) {
      case "caller_turn":
        return {
          kind: "caller",
          signature: event.text,
          body: () => [callerWordsView(event), latencyLabel(turns.get(event.turn))],
        };
      case "caller_sound":
        return {
          kind: "caller",
          signature: event.text,
          body: () => [event.text, el("span", "aside", event.text ? "backchannel" : "a noise")],
        };
      case "words_dropped":
        return { kind: "note", signature: event.reason, body: () => `Dropped “${event.text}”: ${event.reason}` };
      case "late_delivery":
        return {
          kind: "note",
          signature: event.text,
          body: () => `${event.agent} got the dropped “${event.text}” with the next turn`,
        };
      case "synthesis_failed":
        return {
          kind: "problem",
          agent: event.agent,
          signature: event.error,
          body: () => `Synthesis failed: ${event.error}`,
        };
      case "speech":
        return { kind: "speech", agent: event.agent, signature: event.text, body: () => speechView(event) };
      case "tool_call":
        return toolCallStep(event.call, !nesting.has(event.id));
      case "model_request":
        return {
          kind: "model",
          agent: event.agent,
          body: () => modelCallRow(models.get(event.seq) as ModelCall, event.keep),
        };
      case "transition":
        return { kind: "transition", signature: `${event.kind} ${event.stack}`, body: () => transitionView(event) };
      case "error":
        return { kind: "problem", agent: event.agent, signature: event.message, body: () => event.message };
      case "room_action":
        return {
          kind: "note",
          signature: describeRoomAction(event),
          body: () => `The app ${describeRoomAction(event)}`,
        };
      case "stack_uncertain":
        return { kind: "note", signature: event.reason, body: () => `The stack is uncertain. ${event.reason}` };
      case "playback_ended":
        return { kind: "note", signature: event.type, body: () => "The playback ends" };
      case "ending":
        return { kind: "note", signature: event.reason, body: () => ENDING_LABELS[event.reason] };
      default:
        return undefined;
    }
  };
  return inStartOrder(transcriptRowsOf(events)).flatMap((row) => {
    const draft = draftOf(row);
    return draft ? { ...draft, seq: row.seq, atMs: row.atMs, session: "session" in row ? row.session : undefined } : [];
  });
}

/** The ids of the tool calls during which a task or a sub-agent began. */
function delegatingToolCallIds(events: readonly TraceEvent[]): Set<number> {
  const [running, nesting] = [new Set<number>(), new Set<number>()];
  for (const event of events) {
    if (event.type === "tool_call") running.add(event.id);
    else if (event.type === "tool_result") running.delete(event.id);
    else if (event.type === "transition" && (event.kind === "delegate" || event.kind === "spawn")) {
      for (const id of running) nesting.add(id);
    }
  }
  return nesting;
}

function latencyLabel(turn: Turn | undefined): DomChild {
  if (!turn || turn.latencyMs === 0) return undefined;
  return el("span", "aside", turn.latencyMs === null ? "no reply" : `reply after ${formatDuration(turn.latencyMs)}`);
}

function callerWordsView({ textWithPauses: text, said }: Extract<TranscriptRow, CallerTurn>): DomChild {
  return said === undefined ? text : [said, el("span", "cut", "heard as"), text];
}

function speechView({ text, unheard }: Speech): DomChild {
  if (unheard === undefined) return text;
  return [text, el("span", "cut", "interrupted"), el("del", { title: "The caller never heard this" }, unheard)];
}

function toolCallStep({ agent, name, input, output, error, durationMs }: ToolCall, isLeaf: boolean): StepContent {
  const body = (): DomChild => [
    el(
      "div",
      "call",
      el("b", {}, name),
      " ",
      collapsibleJsonView(input),
      !!durationMs && el("span", "aside", formatDuration(durationMs)),
    ),
    error !== undefined && el("div", "result problem", collapsibleJsonView(error, "✕ ")),
    output !== undefined && el("div", "result", collapsibleJsonView(output, "→ ")),
  ];
  // A result that came later, as a delegation's does, must not make two runs seem to diverge before they did.
  const result = isLeaf ? (error ?? jsonValueToText(output)) : "";
  return { kind: "tool", agent, signature: `${name} ${jsonValueToText(input)} ${result}`, body };
}

/** A long value is cut short, and opens in full. */
function collapsibleJsonView(json: ToolCall["output"], sign: string = ""): DomChild {
  const text = sign + jsonValueToText(json).replace(/^\{\}$/, "");
  if (text.length <= MAX_INLINE_VALUE_CHARS) return text;
  const whole = (): DomChild => el("pre", {}, typeof json === "string" ? json : JSON.stringify(json, null, 2));
  return collapsible(
    "value",
    [
      truncateText(toSingleLine(text.slice(0, 2 * MAX_INLINE_VALUE_CHARS)), MAX_INLINE_VALUE_CHARS),
      el("span", "aside", "open"),
    ],
    whole,
  );
}

function transitionView({ kind, session, from, stack, cause, result, error }: Transition): DomChild {
  return [
    el("span", "move", kind),
    el("b", {}, kind === "return" ? `${from} → ${stack}` : stack),
    el("span", "aside", session === MAIN_SESSION_ID ? cause : `#${session} · ${cause}`),
    result !== undefined && el("div", "result", collapsibleJsonView(result)),
    error !== undefined && el("div", "result problem", collapsibleJsonView(error)),
  ];
}
