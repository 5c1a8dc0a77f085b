import type { CallerTurn, EndReason } from "../trace/events.ts";
import type { Host } from "./host.ts";
import type { Model } from "./model.ts";

/** Anything that can take a call. The built-in agents are one adapter; each framework is another. */
export interface Adapter {
  readonly kind: "adapter";
  /** Set when the agents bring a model of their own, so that a scenario needs none. */
  readonly model?: Model;
  connect(host: Host): Connection;
}

/** The agents' side of one conversation. It writes what the agents do to `host.trace`. */
export interface Connection {
  /** Runs the agents until `close`. It resolves once the stack has unwound and the `end` transition is recorded. */
  run(): Promise<void>;
  /** The caller began to speak. Only voice has this moment. */
  interrupt(): void;
  /** A caller's turn is complete. The agents count as busy from here until `host.setBusy(false)`. */
  hear(turn: Pick<CallerTurn, "turn" | "text" | "keys">): void;
  /** The conversation is over: cancel what is running and unwind. */
  close(reason: EndReason): void;
  /** For the diagnosis of a stuck run: waits that the trace does not show. */
  waits?(): string[];
}

/** The cause on the transitions that unwind the stack. */
export const END_CAUSES: Readonly<Record<EndReason, string>> = {
  finished: "hang-up",
  "hang-up": "hang-up",
  stop: "stop",
  agent: "agent ended the conversation",
  failure: "failure",
};
