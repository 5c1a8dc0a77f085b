import type { CallerTurn, EndReason } from "../trace/events.ts";
import type { Host } from "./host.ts";
import type { Model } from "./scope.ts";

/** Anything that can take a call. The built-in agents are one adapter; each framework is another. */
export interface Adapter {
  readonly kind: "adapter";
  /** Set when the agents bring a model of their own, so that a scenario needs none. */
  readonly model?: Model;
  connect(host: Host): Connection;
}

/** The agents' side of one conversation. It reports what they do through the host. */
export interface Connection {
  /** Runs the agents until `close`. It resolves once the stack has unwound and the `end` transition is recorded. */
  run(): Promise<void>;
  /** The caller began to speak. Only voice has this moment. */
  interrupt(): void;
  /** A caller's turn is complete. The agents count as busy from here until `host.setBusy(false)`. */
  hear(turn: Pick<CallerTurn, "turn" | "text" | "keys">): void;
  /** The conversation is over: cancel what is running and unwind. */
  close(reason: EndReason): void;
  /** A hard switch from outside, for `session().switchTo`. */
  switchTo?(agent: unknown): void;
  /** For the diagnosis of a stuck run: waits that the trace does not show. */
  waits?(): string[];
}
