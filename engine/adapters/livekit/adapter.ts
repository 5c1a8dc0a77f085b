import type { voice } from "@livekit/agents";
import { type Adapter, ALL_CAPABILITIES } from "../../host/adapter.ts";
import type { Host } from "../../host/host.ts";
import { InputError } from "../../input/errors.ts";
import { parseInput } from "../../input/parse-input.ts";
import { refuseUnknownKeys } from "../../input/unknown-keys.ts";
import { APP_PROVIDER_MODEL } from "../app/provider-model.ts";
import { createAgentProgram, type LivekitOptions } from "./agent-program.ts";
import { LivekitConnection } from "./connection.ts";
import { type JobProgramSource, SimulatedJob } from "./job/job.ts";
import { JOB_OPTION_KEYS, type JobSettings, jobOptionsSchema } from "./job/options.ts";

/** A record, so that the compiler finds an option that LiveKit adds. */
const KNOWN_OPTION_KEYS: Record<keyof voice.AgentSessionOptions, true> = {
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
};
export const SESSION_OPTION_KEYS = Object.keys(KNOWN_OPTION_KEYS);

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
  const subject = "The second argument of livekit()";
  refuseUnknownKeys(subject, options, [...SESSION_OPTION_KEYS, "onStart", ...JOB_OPTION_KEYS]);
  const { job, room, participant, humans, agents, ...others } = options;
  const settings = parseInput(jobOptionsSchema, { job, room, participant, humans, agents }, subject);
  return createLivekitAdapter(settings, (host) => createAgentProgram(host, create, others));
}

export function createLivekitAdapter(settings: JobSettings, sourceOf: (host: Host) => JobProgramSource): Adapter {
  return {
    kind: "adapter",
    capabilities: ALL_CAPABILITIES,
    providerModel: APP_PROVIDER_MODEL,
    connect: (host) =>
      new LivekitConnection(host, new SimulatedJob(host, sourceOf(host), settings), settings.agents ?? {}),
  };
}
