import { parseToolArgumentsOrText } from "../trace/json.ts";
import type { Departure, EventAnchor, Perturbation } from "./perturbation.ts";

/** Perturbations in plain words, such as "the caller hangs up 120 ms into reserve_seat". */
export function describePerturbations(perturbations: readonly Perturbation[], trial = 1): string {
  if (perturbations.length === 0) return `chance falls as in trial ${trial}`;
  return `${perturbations.map(describePerturbation).join(", and then ")}${trial > 1 ? ` (in trial ${trial})` : ""}`;
}

const CALLER_ACTION_PHRASES = {
  hangsUp: "hangs up",
  stops: "sends Stop",
  interrupts: "interrupts",
  repeats: "repeats their last words",
  backchannels: 'says "mm-hm"',
  makesNoise: "makes a noise",
  goesOn: "says their next line early,",
};

const FAULT_PHRASES = {
  once: "fails",
  fromThenOn: "fails, as does every later one",
  afterRunning: "does its work but reports a timeout",
};

export function describePerturbation(perturbation: Perturbation): string {
  if ("caller" in perturbation) {
    const { caller, on, afterMs = 0 } = perturbation;
    return `the caller ${CALLER_ACTION_PHRASES[caller]} ${describeAnchorTime(on, afterMs)}`;
  }
  if ("silenceMs" in perturbation) {
    const { silenceMs, beforeLine } = perturbation;
    const when = beforeLine === 1 ? "at the start" : `after their ${formatOrdinal(beforeLine - 1)} line is answered`;
    return `the caller is silent for ${formatDuration(silenceMs)} ${when}`;
  }
  if ("pauseMs" in perturbation)
    return `the caller pauses for ${formatDuration(perturbation.pauseMs)} in their ${formatOrdinal(perturbation.inLine)} line`;
  if (!("lateMs" in perturbation || "fails" in perturbation)) return describeDeparture(perturbation);
  const nth = formatOrdinal(perturbation.nth ?? 1);
  const call =
    "model" in perturbation
      ? `the ${nth} model call of ${perturbation.model}`
      : `the ${nth} call to ${"tool" in perturbation ? perturbation.tool : `speech ${perturbation.speech}`}`;
  return `${call} ${"fails" in perturbation ? FAULT_PHRASES[perturbation.fails] : `is ${formatDuration(perturbation.lateMs)} late`}`;
}

const MAX_ANSWER_CHARS = 120;

function describeDeparture({ model, nth = 1, answers, skips, triesEveryTool }: Departure): string {
  const [who, when] = [`the model of ${model}`, `at its ${formatOrdinal(nth)} request`];
  if (triesEveryTool) return `${who} tries every tool from its ${formatOrdinal(nth)} request on`;
  const skipped = skips?.join(" and ");
  if (answers === undefined) return `${who} skips ${skipped} ${when}`;
  const shown = (value: unknown): string => {
    const text = JSON.stringify(value ?? {});
    return text.length > MAX_ANSWER_CHARS ? `${text.slice(0, MAX_ANSWER_CHARS)}…` : text.replace(/^\{\}$/, "");
  };
  const does =
    typeof answers === "string"
      ? skips
        ? "only talks"
        : `answers ${shown(parseToolArgumentsOrText(answers))}`
      : `calls ${answers.map(({ call, input }) => `${call}(${shown(input)})`).join(" and ")}${answers.length > 1 ? " at once" : ""}`;
  return `${who} ${does} ${when}${skipped ? `, in place of ${skipped}` : ""}`;
}

function describeAnchorTime({ event, of, nth = 1 }: EventAnchor, afterMs: number): string {
  const after = afterMs === 0 ? "just after" : `${formatDuration(afterMs)} after`;
  const into = afterMs === 0 ? "at the start of" : `${formatDuration(afterMs)} into`;
  const again = nth === 1 ? "" : ` for the ${formatOrdinal(nth)} time`;
  switch (event) {
    case "tool_call":
      return `${into} ${nth === 1 ? of : `the ${formatOrdinal(nth)} call to ${of}`}`;
    case "tool_result":
      return `${after} ${of} returns${again}`;
    case "transition":
      return `${after} control passes to ${of}${again}`;
    case "model_request":
      return `${into} the ${formatOrdinal(nth)} model call of ${of}`;
    case "model_response":
      return `${after} the ${formatOrdinal(nth)} model call of ${of}`;
    case "synthesis_started":
      return `${after} ${of} has its ${formatOrdinal(nth)} utterance ready`;
    case "speech_started":
      return `${into} the ${formatOrdinal(nth)} utterance of ${of}`;
    case "speech":
      return `${after} the ${formatOrdinal(nth)} utterance of ${of}`;
    case "caller_started":
      return `${into} their ${formatOrdinal(nth)} turn`;
    case "caller_turn":
      return `${after} their ${formatOrdinal(nth)} turn`;
    case "turn_detected":
      return `${after} the end of a turn is detected${again}`;
  }
}

function formatDuration(ms: number): string {
  if (ms < 1000 || ms % 100 !== 0) return `${ms} ms`;
  return ms % 60_000 === 0 ? `${ms / 60_000} min` : `${ms / 1000} s`;
}

const ORDINAL_PLURAL_RULES = new Intl.PluralRules("en", { type: "ordinal" });
const ORDINAL_SUFFIXES: Partial<Record<Intl.LDMLPluralRule, string>> = { one: "st", two: "nd", few: "rd" };

function formatOrdinal(count: number): string {
  return `${count}${ORDINAL_SUFFIXES[ORDINAL_PLURAL_RULES.select(count)] ?? "th"}`;
}
