import { type Phrase, textOfPhrases } from "../../engine/host/caller-sound.ts";
import type { Line } from "../../engine/host/line.ts";
import type { Caller, Scope } from "../../engine/host/scope.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { containsText } from "../../engine/scoring/contains-text.ts";
import { agentStartingToSpeak, type TraceEvent } from "../../engine/trace/events.ts";
import type { Trace } from "../../engine/trace/trace.ts";
import { sleep } from "../../engine/world/clock.ts";
import {
  type CallerActionStep,
  type CallerScriptStep,
  type StepCue,
  type StepInput,
  stepsSchema,
} from "./script-steps.ts";

/** A caller who follows a list of steps. */
export function script(steps: readonly StepInput[]): Caller {
  const parsed = parseInput(stepsSchema, steps, "A caller's script");
  return { call: (line, scope) => playCallerScript(parsed, line, scope) };
}

export async function playCallerScript(steps: readonly CallerScriptStep[], line: Line, scope: Scope): Promise<void> {
  const { clock, scriptProgress } = scope;
  const lines = steps.map((step) => {
    const text = spokenTextOfStep(step);
    return text === undefined ? undefined : scriptProgress.plan(text);
  });
  const perform = (action: string | CallerActionStep, index: number): Promise<void> | void => {
    const isTurn = typeof action === "string" || "say" in action || "press" in action;
    if (lines[index]) scriptProgress.begin(lines[index], isTurn);
    return performAction(action, line);
  };
  // A step with a time of its own does not wait for the steps before it, though those after it wait for it.
  const timed = steps.map((step, index) =>
    typeof step === "object" && "atMs" in step && step.atMs !== undefined
      ? sleep(clock, Math.max(0, step.atMs - clock.nowMs)).then(() => perform(step, index))
      : undefined,
  );
  // One that throws is reported when its turn comes, and is no unhandled rejection until then.
  for (const step of timed) step?.catch(() => {});
  for (const [index, step] of steps.entries()) {
    if (line.ended) return;
    if (timed[index]) {
      await timed[index];
    } else if (typeof step === "string") {
      await line.settled();
      await perform(step, index);
    } else if ("silenceMs" in step) {
      await line.settled();
      await sleep(clock, step.silenceMs);
    } else if ("ifHeard" in step) {
      await line.settled();
      const heard = containsText(heardSinceLastTurn(scope.trace.events), step.ifHeard);
      await playCallerScript(heard ? step.steps : (step.otherwise ?? []), line, scope);
    } else {
      if (!step.on && step.afterMs === undefined) {
        await line.settled();
        if (!lines[index] && !line.ended) scriptProgress.leaveAfterSettling(lines.slice(index));
      }
      const fromMs = step.on ? await waitForCue(step.on, scope) : clock.nowMs;
      if (step.afterMs) await sleep(clock, Math.max(0, fromMs + step.afterMs - clock.nowMs));
      await perform(step, index);
    }
  }
}

/** Undefined for a step in which the caller makes no sound. */
function spokenTextOfStep(step: CallerScriptStep): string | undefined {
  if (typeof step === "string") return step;
  if ("say" in step)
    return [step.say]
      .flat()
      .filter((part) => typeof part === "string")
      .join(" ");
  if ("noiseMs" in step) return "(a noise)";
  return "backchannel" in step ? step.backchannel : "press" in step ? step.press : undefined;
}

function phrasesOf({ say, heardAs = [] }: Extract<CallerActionStep, { say: unknown }>): Phrase[] {
  const [parts, heard] = [[say].flat(), [heardAs].flat()];
  return parts.flatMap((said, at) => {
    if (typeof said !== "string") return [];
    const [text = said, next] = [heard[at / 2], parts[at + 1]];
    return { text, ...(text !== said && { said }), ...(typeof next === "object" && next) };
  });
}

function performAction(action: string | CallerActionStep, line: Line): Promise<void> | void {
  if (typeof action === "string") return line.say(action);
  if ("say" in action) {
    const phrases = phrasesOf(action);
    return line.say(textOfPhrases(phrases), phrases);
  }
  if ("backchannel" in action) return line.makeSound({ backchannel: action.backchannel });
  if ("noiseMs" in action) return line.makeSound({ noiseMs: action.noiseMs });
  if ("press" in action) return line.press(action.press);
  return line.end("stop" in action ? "stop" : "hang-up");
}

/** The time of the cue, which may already have come since the caller last began to speak. */
async function waitForCue(cue: StepCue, { trace }: Scope): Promise<number> {
  const { events } = trace;
  const begins = (event: TraceEvent): boolean =>
    event.type === "caller_started" || (event.type === "caller_turn" && event.durationMs === undefined);
  for (let seq = events.findLastIndex(begins) + 1; ; seq++) {
    // The cue is tried here and not in a listener, so that one which throws breaks the caller and not the agents.
    if (seq === events.length) await waitForNextEvent(trace);
    const event = events[seq] as TraceEvent;
    if (eventMatchesCue(event, cue)) return event.atMs;
  }
}

function waitForNextEvent(trace: Trace): Promise<void> {
  return new Promise((resolve) => {
    const unsubscribe = trace.subscribe(() => {
      unsubscribe();
      resolve();
    });
  });
}

function eventMatchesCue(event: TraceEvent, cue: StepCue): boolean {
  if (typeof cue === "function") return cue(event);
  if ("calls" in cue) return event.type === "tool_call" && event.name === cue.calls;
  if ("transition" in cue) {
    return event.type === "transition" && event.kind === cue.transition && (cue.to ?? event.to) === event.to;
  }
  const speaker = agentStartingToSpeak(event);
  return speaker !== undefined && (cue.speaks === true || cue.speaks === speaker);
}

function heardSinceLastTurn(events: readonly TraceEvent[]): string {
  return events
    .slice(events.findLastIndex((event) => event.type === "caller_turn") + 1)
    .flatMap((event) => (event.type === "speech" ? [event.text] : []))
    .join(" ");
}
