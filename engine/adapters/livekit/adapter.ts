import { initializeLogger, loggerOptions, type voice } from "@livekit/agents";
import { type Adapter, ALL_CAPABILITIES } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { refuseUnknownKeys } from "../../input/unknown-keys.ts";
import { createAgentProgram, type LivekitOptions } from "./agent-program.ts";
import { LivekitConnection } from "./connection.ts";

// LiveKit's classes cannot be constructed before it has a logger.
if (!loggerOptions()) initializeLogger({ pretty: false, level: "silent" });

/** A record, so that the compiler finds an option that LiveKit adds. */
const KNOWN_OPTION_KEYS: Record<keyof LivekitOptions<unknown>, true> = {
  stt: true,
  vad: true,
  llm: true,
  tts: true,
  userData: true,
  connOptions: true,
  tools: true,
  toolHandling: true,
  turnDetection: true,
  voiceOptions: true,
  maxToolSteps: true,
  preemptiveGeneration: true,
  userAwayTimeout: true,
  transcriptionTimeout: true,
  aecWarmupDuration: true,
  ttsReadIdleTimeout: true,
  forwardAudioIdleTimeout: true,
  turnHandling: true,
  keytermsOptions: true,
  useTtsAlignedTranscript: true,
  ttsTextTransforms: true,
  expressive: true,
  onStart: true,
};

/**
 * Runs LiveKit agents as a scenario's `agent`. `create` makes the first agent of each run, and gets the session before
 * it starts.
 */
export function livekit<UserData = Record<string, unknown>>(
  create: (session: voice.AgentSession<UserData>) => voice.Agent | Promise<voice.Agent>,
  options: LivekitOptions<UserData> = {},
): Adapter {
  if (typeof create !== "function") {
    throw new InputError("livekit() takes a function that makes an agent for each run: livekit(() => new MyAgent()).");
  }
  refuseUnknownKeys("The second argument of livekit()", options, Object.keys(KNOWN_OPTION_KEYS));
  return {
    kind: "adapter",
    capabilities: ALL_CAPABILITIES,
    connect(host) {
      setPlaceholderKeys();
      return new LivekitConnection(host, createAgentProgram(host, create, options));
    },
  };
}

/** An agent that names a model, as in `llm: "openai/gpt-4.1"`, cannot be made without keys, though none is used here. */
function setPlaceholderKeys(): void {
  const { env } = process;
  if (!env.LIVEKIT_API_KEY) env.LIVEKIT_INFERENCE_API_KEY ||= "unused";
  if (!env.LIVEKIT_API_SECRET) env.LIVEKIT_INFERENCE_API_SECRET ||= "unused";
}
