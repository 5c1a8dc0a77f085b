/** What each kind of row in a transcript holds. */
import {
  type CallerSoundMade,
  type CallerTurn,
  MAIN_SESSION_ID,
  type Speech,
  type Transition,
} from "../../../engine/trace/events.ts";
import { jsonValueToText } from "../../../engine/trace/json.ts";
import type { TranscriptRow } from "../../../engine/trace/rows.ts";
import type { Turn } from "../../../engine/trace/turns.ts";
import type { ToolCall } from "../../../engine/trace/views.ts";
import { formatDuration } from "../../text.ts";
import type { PagePerturbation } from "../perturbations.ts";
import { type DomChild, el } from "./dom.ts";
import { valueView } from "./value.ts";

const durationLabel = (verb: string, ms: number | undefined): DomChild =>
  !!ms && el("span", "aside", `${verb} ${formatDuration(ms)}`);

export function callerTurnView(
  row: Extract<TranscriptRow, CallerTurn>,
  turn: Turn | undefined,
  phraseLengthsMs: readonly number[] = [],
): DomChild {
  const { textWithPauses: text, said, durationMs } = row;
  return [
    said === undefined ? text : [said, el("span", "cut", "heard as"), text],
    durationLabel("lasts", durationMs),
    phraseLengthsMs.length > 1 &&
      el("span", "aside", `phrases of ${phraseLengthsMs.map(formatDuration).join(" and ")}`),
    turn?.latencyMs === null ? el("span", "aside", "no reply") : durationLabel("reply after", turn?.latencyMs),
  ];
}

export const callerSoundView = ({ text, durationMs }: CallerSoundMade): DomChild => [
  text,
  el("span", "aside", text ? "backchannel" : "a noise"),
  durationLabel("lasts", durationMs),
];

export const unfinishedCallerSpeechView = (text: string, durationMs: number): DomChild => [
  text,
  el("span", "cut", "cut off"),
  durationLabel("lasts", durationMs),
];

export const speechView = ({ text, unheard, durationMs }: Speech): DomChild => [
  text,
  unheard !== undefined && [
    el("span", "cut", "interrupted"),
    el("del", { title: "The caller never heard this" }, unheard),
  ],
  durationLabel("lasts", durationMs),
];

export const toolCallView = ({ name, input }: ToolCall): DomChild =>
  el("div", "call", el("b", {}, name), jsonValueToText(input) !== "{}" && [" ", valueView(input)]);

export function toolResultView({ name, output, error, durationMs }: ToolCall): DomChild {
  const outcome =
    error === undefined ? valueView(output === undefined ? "done" : output, "→ ") : valueView(error, "✕ ");
  return el(
    "div",
    error === undefined ? "result" : "result problem",
    el("span", "of-call", `${name} `),
    outcome,
    durationLabel("took", durationMs),
  );
}

export function transitionView(
  { kind, session, from, stack, cause, result, error }: Transition,
  stayMs: number,
): DomChild {
  return [
    el("span", "move", kind),
    el("b", {}, kind === "return" ? `${from} → ${stack}` : stack),
    el("span", "aside", session === MAIN_SESSION_ID ? cause : `#${session} · ${cause}`),
    durationLabel("stays", stayMs),
    result !== undefined && el("div", "result", valueView(result)),
    error !== undefined && el("div", "result problem", valueView(error)),
  ];
}

/** Its number is that of its mark on the timeline. */
export const perturbationView = ({ text }: PagePerturbation, index: number): DomChild => [
  el("span", "number", `${index + 1}`),
  text.charAt(0).toUpperCase() + text.slice(1),
];
