/** Plays a recorded conversation back as its caller and its model. The tools are not played back: they really run. */
import type { z } from "zod";
import { parseProviderMessage } from "../engine/formats/openai.ts";
import type { Line } from "../engine/host/line.ts";
import { ANY_AGENT } from "../engine/host/model.ts";
import type { Caller, Model, Scope } from "../engine/host/scope.ts";
import { InputError } from "../engine/input/errors.ts";
import { parseInput } from "../engine/input/parse-input.ts";
import type { Usage } from "../engine/trace/events.ts";
import { playCallerScript } from "./callers/script.ts";
import type { CallerScriptStep } from "./callers/script-steps.ts";
import { createResponsePacer } from "./models/pace.ts";
import { createPlaybackResponder, type PreparedResponse } from "./models/playback.ts";
import { scriptedOptionsSchema } from "./models/scripted.ts";
import { allRecordedResponses, type RecordedResponse, type Recording, recordingOfMessages } from "./recording.ts";
import { withEstimatedUsage } from "./usage/meter.ts";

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
  const parsed = parseInput(scriptedOptionsSchema, options, "The options of transcripts()");
  const all = recordings.map(recordingOfTranscript);
  const recordingFor = ({ trial }: Scope): Recording => all[(trial - 1) % all.length] as Recording;
  return {
    caller: { call: (line, scope) => replayRecordedCaller(recordingFor(scope), line, scope) },
    model: {
      samples: recordings.length,
      scripted: [ANY_AGENT],
      calledTools: new Set(all.flatMap(allRecordedResponses).flatMap(({ calls }) => calls.map(({ name }) => name))),
      open(scope) {
        const scripts = new Map([[ANY_AGENT, allRecordedResponses(recordingFor(scope)).map(toPreparedResponse)]]);
        return withEstimatedUsage(
          createPlaybackResponder(scripts, scope, createResponsePacer(parsed, scope)),
          parsed.like,
          scope.clock,
        );
      },
    },
  };
}

function recordingOfTranscript(transcript: Transcript, index: number): Recording {
  const messages = transcript.flatMap((message, at) => {
    const { role, latencyMs, usage } = message;
    if (role !== "user" && role !== "assistant") return [];
    return { ...parseProviderMessage(message, `Message ${at + 1} of recording ${index + 1}`), latencyMs, usage };
  });
  if (messages.length > 0) return recordingOfMessages(messages);
  throw new InputError(`Recording ${index + 1} has no message with the role "user" or "assistant".`);
}

/** A recording that stops without the agent's last word ends with the caller hanging up at that very point. */
async function replayRecordedCaller({ opening, turns }: Recording, line: Line, scope: Scope): Promise<void> {
  const words = turns.map(({ text }) => text);
  const lastTurn = turns.at(-1)?.responses ?? opening;
  if (lastTurn.length === 0) {
    await playCallerScript(words.slice(0, -1), line, scope);
    await line.settled();
    const saying = words.length > 0 ? line.say(words.at(-1) as string) : undefined;
    // Without a voice, not even a tick may pass: the model would be asked, and the recorded one never was.
    if (saying) await saying;
    return line.end("hang-up");
  }
  let callsLeft = lastTurn.flatMap(({ calls }) => calls).length;
  const hangUp: CallerScriptStep = { hangUp: true, on: (event) => event.type === "tool_result" && --callsLeft === 0 };
  return playCallerScript(lastTurn.at(-1)?.calls.length ? [...words, hangUp] : words, line, scope);
}

function toPreparedResponse({ text, calls, latencyMs, usage }: RecordedResponse): PreparedResponse {
  const measured = latencyMs === undefined ? undefined : true;
  return { response: { text, calls: calls.map(({ name, input }) => ({ name, input })), usage, measured }, latencyMs };
}
