import type { CallerTurn, EndReason } from "../trace/events.ts";
import type { CallerAudioListener } from "./caller-sound.ts";
import type { Host } from "./host.ts";
import type { Model } from "./scope.ts";

/** Connects one kind of agent to the host. The built-in agents are one adapter; each framework is another. */
export interface Adapter {
  readonly kind: "adapter";
  /** A scenario that needs one which is false is refused. One that is left out is believed where a trace shows it. */
  readonly capabilities?: Partial<Capabilities>;
  /** Set if its agents call a provider over HTTP. It stands for that provider, where the scenario has no model. */
  readonly providerModel?: Model;
  /** Set if each conversation starts a server in another process, whose side effects cannot be seen. */
  readonly startsServer?: true;
  /** The agents and tools that its definitions show without running. It may have more. */
  names?(): AgentAndToolNames;
  /** The tools that run at the provider, so that no call to one can be seen. */
  hostedTools?(): string[];
  connect(host: Host): Connection;
}

export interface Capabilities {
  /** Its agents ask the scenario's model. Otherwise they bring their own, and the scenario has none. */
  replacesModel: boolean;
  /** Its tools run through `host.tools.run`, so that stand-ins and faults take effect. */
  replacesTools: boolean;
  replacesInstructions: boolean;
  /** Every tool call reaches the trace. */
  observesToolCalls: boolean;
  /** The trace's requests hold all that its models are shown. */
  observesPrompts: boolean;
  /** All the time that an answer takes passes on the run's clock. */
  observesLatency: boolean;
}

export const ALL_CAPABILITIES: Capabilities = {
  replacesModel: true,
  replacesTools: true,
  replacesInstructions: true,
  observesToolCalls: true,
  observesPrompts: true,
  observesLatency: true,
};

export type AgentAndToolNames = Record<"agent" | "tool", string[]>;

export const hasCapability = (adapter: Adapter, capability: keyof Capabilities): boolean =>
  adapter.capabilities?.[capability] ?? true;

/** The agents' side of one conversation. It reports what they do through the host. */
export interface Connection {
  /** Runs the agents until `close`. It resolves once the stack has unwound and the `end` transition is recorded. */
  run(): Promise<void>;
  /** Set if, under `voice`, the framework takes turns by its own rules. It reports through `host.callerWords`. */
  readonly callerAudio?: CallerAudioListener;
  /** The caller began to speak, or went on after a pause. Only voice has this moment. */
  interrupt(): void;
  /**
   * A caller's turn is complete, or a pause made it seem so: then the rest follows under the same number. Each is for
   * one `stack.deliver`. The agents count as busy from here until `host.setBusy(false)`.
   */
  hear(turn: Pick<CallerTurn, "turn" | "text" | "keys">): void;
  /** The conversation is over: cancel what is running and unwind. */
  close(reason: EndReason): void;
  /** A hard switch from outside, for `session().switchTo`. */
  switchTo?(agent: unknown): void;
  /** For the diagnosis of a stuck run: waits that the trace does not show. */
  waits?(): string[];
}
