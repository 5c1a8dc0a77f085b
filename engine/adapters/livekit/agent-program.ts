/** The program of `livekit()`: what an entry file would do with the agent and the options that it was given. */
import { type JobContext, voice } from "@livekit/agents";
import type { Host } from "../../host/host.ts";
import type { JobProgramSource } from "./job/job.ts";
import type { JobOptions } from "./job/options.ts";
import { createUserData } from "./user-data.ts";

/** The options of an `AgentSession`. Its speech models and its turn detection are replaced. */
export interface LivekitOptions<UserData> extends Omit<voice.AgentSessionOptions<UserData>, "userData">, JobOptions {
  /** The first values of each run's state, which is the session's `userData`. */
  userData?: UserData | (() => UserData | Promise<UserData>);
  /** What an entrypoint does after `session.start()`, such as greeting the caller. */
  onStart?(session: voice.AgentSession<UserData>): unknown;
}

export type AgentFactory<UserData> = (session: voice.AgentSession<UserData>) => voice.Agent | Promise<voice.Agent>;

export function createAgentProgram<UserData>(
  host: Host,
  create: AgentFactory<UserData>,
  { onStart, userData, ...options }: LivekitOptions<UserData>,
): JobProgramSource {
  const program = {
    name: "The function given to livekit()",
    isEntryFile: false,
    load: () => ({ entry }),
  };
  async function entry(job: JobContext): Promise<void> {
    await job.connect();
    const session = new voice.AgentSession<UserData>({
      // The simulated line has no echo, so echo cancellation needs no warm-up.
      aecWarmupDuration: null,
      ...options,
      userData: (await createUserData(host, userData)) as UserData,
      tts: undefined,
      stt: undefined,
    });
    const agent = await create(session);
    if (!(agent instanceof voice.Agent)) {
      const wanted = "an Agent of the @livekit/agents that is installed beside Offbook";
      return host.scope.abort("bench.adapter", `The function given to livekit() must return ${wanted}.`);
    }
    await session.start({ agent });
    program.name = "onStart";
    if (!host.trace.events.some(({ type }) => type === "ending")) await onStart?.(session);
  }
  return program;
}
