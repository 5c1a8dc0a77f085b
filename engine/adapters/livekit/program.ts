import type { voice } from "@livekit/agents";
import type { Stack } from "../../host/stack.ts";
import type { EndReason } from "../../trace/events.ts";

export type SessionStartOptions = Parameters<voice.AgentSession["start"]>[0];

/** LiveKit's own `session.start()`. */
export type StartSession = (options: SessionStartOptions) => Promise<void>;

/** What a program is given of its connection. */
export interface ProgramConversation {
  /** Unset until the caller's session starts. */
  readonly stack: Stack | undefined;
  /** Call this when `isBusy` may have changed. */
  checkIdle(): void;
  /** Makes a later session, which is about to start, a sub-agent with no audio. Call `return` on what this gives. */
  recordOtherSession(session: voice.AgentSession, agent: voice.Agent, cause: string): Stack;
}

/** The code that builds one conversation's sessions and starts them: an entry file, or what `livekit()` was given. */
export interface LivekitProgram {
  /** What a failure calls the code that `run` runs, as in "onStart threw". */
  readonly name: string;
  /** The first session that this starts talks to the caller. The caller does not wait for it to resolve. */
  run(conversation: ProgramConversation): Promise<void>;
  /** While this holds, the caller waits even if the session is idle. */
  readonly isBusy: boolean;
  /** For the diagnosis of a stuck run. */
  waits(): string[];
  /** Sends the caller's keys as DTMF. With no listener they are lost, or are to be given to the agent as text. */
  receiveKeys(keys: string): "heard" | "lost" | "as-text";
  /** Starts the caller's session, which the connection has taken over by now. */
  startCallerSession(session: voice.AgentSession, options: SessionStartOptions, start: StartSession): Promise<void>;
  /** Starts any later session, such as that of a warm transfer. */
  startOtherSession(session: voice.AgentSession, options: SessionStartOptions, start: StartSession): Promise<void>;
  /** The conversation is over, and the caller's session is about to be closed. */
  hangUp(reason: EndReason): void;
  /** The caller's session has closed, or has run out of time to. This sets its own time limits. */
  shutDown(): Promise<void>;
}
