import type { ToolOutcome } from "../trace/events.ts";
import type { Json } from "../trace/json.ts";
import type { Call } from "../trace/thread.ts";
import type { Agent, Task } from "./definitions.ts";
export interface HandoffOutcome {
  kind: "handoff";
  cause: string;
  to: Agent;
  /** What the sender wants the receiver to know. */
  directive?: string;
}

/** Why a frame leaves its stack. `cause` goes on the transition. */
export type FrameOutcome =
  | HandoffOutcome
  | { kind: "complete"; cause: string; value: unknown; recorded: Json | undefined }
  | { kind: "fail"; cause: string; error: unknown }
  | { kind: "back"; cause: string; steps: readonly string[] }
  | { kind: "cancelled"; cause: string };

/** One tool call, from its start until its result is in the trace. */
export interface RunningToolCall {
  readonly call: Call;
  /** The frame whose model made it, as far as the runtime's own tools need it. */
  readonly frame: { unsettledTask(action: string): Task; settle(outcome: FrameOutcome): void };
  /** What the tool asked for. It counts only if the tool succeeds and no earlier call of its round asked too. */
  handoff?: HandoffOutcome;
  result?: ToolOutcome;
  recorded: boolean;
}
