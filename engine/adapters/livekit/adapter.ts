import { initializeLogger, loggerOptions, type voice } from "@livekit/agents";
import type { Adapter } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { LivekitConnection, type LivekitOptions } from "./connection.ts";

// LiveKit's classes cannot be constructed before it has a logger.
if (!loggerOptions()) initializeLogger({ pretty: false, level: "silent" });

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
  return {
    kind: "adapter",
    connect(host) {
      setPlaceholderKeys();
      return new LivekitConnection(host, create, options);
    },
  };
}

/** An agent that names a model, as in `llm: "openai/gpt-4.1"`, cannot be made without keys, though none is used here. */
function setPlaceholderKeys(): void {
  const { env } = process;
  if (!env.LIVEKIT_API_KEY) env.LIVEKIT_INFERENCE_API_KEY ||= "unused";
  if (!env.LIVEKIT_API_SECRET) env.LIVEKIT_INFERENCE_API_SECRET ||= "unused";
}
