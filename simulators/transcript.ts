/** Plays a recorded conversation back as its caller and its model. The tools are not played back: they really run. */
import type { z } from "zod";
import type { Line } from "../engine/host/line.ts";
import type { Caller, Model, Scope } from "../engine/host/scope.ts";
import { InputError } from "../engine/input/errors.ts";
import { parseInput } from "../engine/input/parse-input.ts";
import type { Usage } from "../engine/trace/events.ts";
import { parseArguments } from "../engine/trace/json.ts";
import { play } from "./callers/script.ts";
import type { Step } from "./callers/script-steps.ts";
import { ANY_AGENT, type PreparedResponse, playback } from "./models/playback.ts";
import { scriptedOptionsSchema } from "./models/scripted.ts";
import { metered } from "./usage/meter.ts";

/** A message in the style of OpenAI's chat API. Only those of the user and the assistant are read. */
export interface TranscriptMessage {
  role: string;
  content?: string | null;
  tool_calls?: readonly { function: { name: string; arguments: string } }[] | null;
  /** How long the model really took over this message. */
  latencyMs?: number;
  usage?: Usage;
}

type Transcript = readonly TranscriptMessage[];

/** Each recording is one trial. Spread the result into a scenario. The options fill in what a message lacks. */
export function transcripts(
  recordings: readonly Transcript[],
  options: z.input<typeof scriptedOptionsSchema> = {},
): { caller: Caller; model: Model } {
  if (recordings.length === 0) throw new InputError("transcripts() needs at least one recording.");
  const { latencyMs = 0, like } = parseInput(scriptedOptionsSchema, options, "The options of transcripts()");
  const recordingFor = ({ trial }: Scope): Transcript => recordings[(trial - 1) % recordings.length] as Transcript;
  return {
    caller: { call: (line, scope) => playCaller(recordingFor(scope), line, scope) },
    model: {
      samples: recordings.length,
      scripted: [],
      open(scope) {
        const scripts = new Map([[ANY_AGENT, modelSteps(recordingFor(scope))]]);
        return metered(playback(scripts, scope, latencyMs), like, scope.clock);
      },
    },
  };
}

/** A recording that stops without the agent's last word ends with the caller hanging up at that very point. */
async function playCaller(transcript: Transcript, line: Line, scope: Scope): Promise<void> {
  const spoken = transcript.filter(({ role }) => role === "user" || role === "assistant");
  const words = spoken.filter(({ role }) => role === "user").map(({ content }) => content ?? "");
  const lastTurn = spoken.slice(spoken.findLastIndex(({ role }) => role === "user") + 1);
  if (lastTurn.length === 0) {
    await play(words.slice(0, -1), line, scope);
    await line.settled();
    const saying = words.length > 0 ? line.say(words.at(-1) as string) : undefined;
    // Without a voice, not even a tick may pass: the model would be asked, and the recorded one never was.
    if (saying) await saying;
    return line.end("hang-up");
  }
  let callsLeft = lastTurn.flatMap((message) => message.tool_calls ?? []).length;
  const hangUp: Step = { hangUp: true, on: (event) => event.type === "tool_result" && --callsLeft === 0 };
  return play(lastTurn.at(-1)?.tool_calls?.length ? [...words, hangUp] : words, line, scope);
}

function modelSteps(transcript: Transcript): PreparedResponse[] {
  return transcript
    .filter(({ role }) => role === "assistant")
    .map(({ content, tool_calls, latencyMs, usage }) => {
      const calls = tool_calls?.map((call) => ({
        name: call.function.name,
        input: parseArguments(call.function.arguments),
      }));
      const measured = latencyMs === undefined ? undefined : true;
      return { response: { text: content ?? undefined, calls, usage, measured }, latencyMs };
    });
}
