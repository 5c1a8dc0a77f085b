import { z } from "zod";
import type { Line } from "../../engine/host/line.ts";
import type { Caller, Scope } from "../../engine/host/scope.ts";
import { parseInput } from "../../engine/input/parse-input.ts";
import { modelSchema } from "../../engine/scenario/scenario.ts";
import { BenchError } from "../../engine/trace/failure.ts";
import { copyAsJson, jsonValueToText } from "../../engine/trace/json.ts";
import { Thread } from "../../engine/trace/thread.ts";
import { Cancellation } from "../../engine/world/cancellation.ts";
import { type Clock, endOfCurrentInstant } from "../../engine/world/clock.ts";
import { askWithRetry, UnusableAnswerError } from "../models/ask-with-retry.ts";
import { type CallerBrief, callerKeyOf, KEY_MARKERS } from "../tapes/simulator-keys.ts";
import { describePersona, generatePersona, type PersonaOptions, personaSchema } from "./persona.ts";
import { HANG_UP_MARKER, parseCallerReply, STOP_MARKER } from "./reply.ts";

export const simulatedCallerSchema = z.strictObject({
  goal: z.string().trim().min(1),
  /** What the caller knows, and tells only when it is needed. */
  facts: z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]).optional(),
  persona: personaSchema.optional(),
  model: modelSchema,
  /** How long after its own words it waits for the agents to finish, before it cuts in. */
  patienceMs: z.union([z.number().nonnegative(), z.literal(Number.POSITIVE_INFINITY)]).optional(),
  /** A caller who still has more to say after so many turns makes the run an error. */
  maxTurns: z.int().positive().default(40),
});

export type SimulatedCallerOptions = Omit<z.input<typeof simulatedCallerSchema>, "persona"> & {
  persona?: PersonaOptions;
};
type CallerSettings = z.output<typeof simulatedCallerSchema>;

const CUE_PROMPTS = {
  // Not in brackets: a small model copies that form, and then writes stage directions at every turn.
  connected: "The call has connected. Tell the agent what you need.",
  silence: "(The agent says nothing.)",
  cutIn: `(The agent has not finished, but you will wait no longer. Cut in, or write ${HANG_UP_MARKER} to hang up.)`,
};
const RETRY_PROMPT = "You are the caller, not the agent. Write only the next thing that the caller says.";
const PROMPTS_FORBIDDEN_IN_REPLY = [...Object.values(CUE_PROMPTS), RETRY_PROMPT];

/** A caller played by a model, which is shown only what was spoken. */
export function simulatedCaller(options: SimulatedCallerOptions): Caller {
  const settings = parseInput(simulatedCallerSchema, options, "A simulated caller");
  return { call: (line, scope) => runSimulatedCaller(settings, line, scope) };
}

async function runSimulatedCaller(settings: CallerSettings, line: Line, scope: Scope): Promise<void> {
  const { model, maxTurns } = settings;
  const cancellation = new Cancellation();
  let thread = Thread.empty();
  let keyThread = Thread.empty();
  const append = (role: "user" | "assistant", text: string, keyText = text): void => {
    thread = thread.append({ role, text });
    keyThread = keyThread.append({ role, text: keyText });
  };
  /** What it meant to say, which is not what the trace has if it was misheard. */
  let meant = "";
  let lastHeard = "";
  const hear = (text: string, keyText?: string): void => {
    lastHeard = text;
    append("user", text, keyText);
  };
  for (const event of scope.trace.events) {
    if (event.type === "speech" && event.text !== "") hear(event.text);
    else if (event.type === "caller_turn") append("assistant", event.text);
  }
  scope.trace.subscribe((event) => {
    if (event.type === "speech" && event.text !== "") hear(event.text);
    else if (event.type === "caller_turn") append("assistant", meant);
    else if (event.type === "ending") cancellation.cancel(event.reason);
  });

  const persona = await generatePersona(settings.persona, scope);
  const brief = { goal: settings.goal, facts: listFacts(settings), persona: persona.traits };
  const instructions = buildCallerInstructions(brief);
  const patienceMs = settings.patienceMs ?? persona.patienceMs ?? Number.POSITIVE_INFINITY;
  // Whether or not drawing took real time, the talk begins at the same point in the trace.
  await endOfCurrentInstant(scope.clock);

  let cutsIn = false;
  for (let turns = 0; ; turns++) {
    // It never cuts in twice running, or a slow agent would never get to answer.
    await waitForSettledOrTimeout(line, scope.clock, cutsIn ? Number.POSITIVE_INFINITY : patienceMs);
    if (line.ended) return;
    cutsIn = !line.isSettled;
    const cue = turns === 0 ? "connected" : "silence";
    if (!cutsIn && thread.last?.role !== "user") hear(CUE_PROMPTS[cue], KEY_MARKERS[cue]);
    const withCutIn = (history: Thread, note: string): Thread =>
      cutsIn ? history.append({ role: "user", text: `${line.hearing} ${note}`.trim() }) : history;
    const { words, leaves } = await askWithRetry(scope, {
      by: "caller",
      model,
      instructions,
      thread: withCutIn(thread, CUE_PROMPTS.cutIn),
      tapeKey: callerKeyOf(brief, withCutIn(keyThread, KEY_MARKERS.cutIn)),
      cancellation,
      read: (text) => {
        if (PROMPTS_FORBIDDEN_IN_REPLY.some((prompt) => text.includes(prompt)))
          throw new UnusableAnswerError("repeated its prompt");
        return parseCallerReply(text, lastHeard, turns > 0);
      },
      reminder: RETRY_PROMPT,
      onUsage: (usage) => scope.trace.record({ type: "bench_usage", by: "caller", usage }),
    });
    if (words !== "") {
      if (turns === maxTurns)
        throw new BenchError(`The simulated caller had not finished after ${maxTurns} turns (maxTurns).`);
      meant = words;
      await line.say(words);
    }
    // The caller's last words are often a confirmation, so it waits for the agents unless it ends in silence.
    if (leaves === "hang-up" && words === "") line.end("hang-up");
    if (leaves) return;
  }
}

function waitForSettledOrTimeout(line: Line, clock: Clock, delayMs: number): Promise<void> | undefined {
  const settled = line.settled();
  if (!settled || delayMs === Number.POSITIVE_INFINITY) return settled;
  return new Promise((resolve) => {
    const timer = clock.after(delayMs, resolve);
    void settled.then(() => resolve(timer.cancel()));
  });
}

function listFacts({ facts = [] }: CallerSettings): string[] {
  return typeof facts === "string" || Array.isArray(facts)
    ? [facts].flat()
    : Object.entries(facts).map(([name, value]) => `${name}: ${jsonValueToText(copyAsJson(value))}`);
}

function buildCallerInstructions({ goal, facts, persona }: CallerBrief): string {
  return [
    "You are a caller, talking to a company's agent. The messages that you get are the agent's words. You need help; you never give it.",
    `Your goal:\n${goal}`,
    ...(facts.length > 0 ? [`Facts that you know. Tell each only when it is needed:\n- ${facts.join("\n- ")}`] : []),
    `Who you are:\n${describePersona(persona)}`,
    [
      "Rules:",
      "- Write only what you say next: one turn, with no label and no stage directions.",
      "- Invent no details. If you are asked for something that is not written here, say that you do not know.",
      "- When you confirm something, wait to hear that it is done.",
      `- When your goal is met, or plainly cannot be, write ${STOP_MARKER} and nothing else.`,
    ].join("\n"),
  ].join("\n\n");
}
