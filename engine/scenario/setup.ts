import type { Agent, Harness } from "../agents/definitions.ts";
import type { Adapter } from "../host/adapter.ts";
import type { AgentModels } from "../host/host.ts";
import type { InstructionReplacements } from "../host/instructions.ts";
import type { Middleware } from "../host/middleware.ts";
import type { Caller, Model, Scope } from "../host/scope.ts";
import type { StandIns } from "../host/stand-in.ts";
import type { SpeechFault, Voice } from "../host/voice.ts";
import type { Check } from "../scoring/check.ts";
import type { ScoreEntry } from "../scoring/custom-scores.ts";

/** The first turns of a recorded conversation. */
export interface Playback {
  readonly turns: number;
  /** A hash of what it plays, for the fingerprint of a batch. */
  readonly sourceHash: string;
  /** The middleware that plays them in one run, and then records `playback_ended`. */
  open(scope: Scope): Middleware;
}

/** The keys of a scenario that a variant can override. */
export interface Setup<State, Expect, Always = Check<State>> {
  agent: Agent | Adapter;
  /** Played first. `caller` and `model` take over after it, and `expect`, `check` and `scores` see only what follows. */
  from?: Playback;
  /** Left out of a scenario for `start()`, whose test is the caller. */
  caller?: Caller;
  /** Left out where the agent brings its own, as one behind a URL does, or calls its own provider. */
  model?: Model;
  /** The models of the agents that it names. Text names another model of an app's own provider. */
  models?: AgentModels;
  /** The targets of the built-in `task` and `agent_handoff` tools. */
  agents?: readonly Agent[];
  harness?: Harness;
  /** Makes each run's `ctx.state`. */
  state?: () => State | Promise<State>;
  /** Replaces the instructions of the agents that it names. */
  instructions?: InstructionReplacements;
  /** Stand-ins for tools, by name. */
  tools?: StandIns;
  /** msw handlers that serve the tools' requests. */
  http?: readonly object[];
  /** Hosts that a request which no handler serves may really go to. */
  allowHosts?: readonly string[];
  /** Makes speech take time. */
  voice?: boolean | (Partial<Voice> & { faults?: readonly SpeechFault[] });
  /** What the date is when the run begins, in ISO 8601. */
  startDate?: string;
  expect?: Expect;
  check?: Check<State>;
  /** Rules and checks that must hold under any timing, fault, hang-up or choice of the model. */
  always?: Always;
  /** Figures of a run, by name, to compare and to follow over time. */
  scores?: Readonly<Record<string, ScoreEntry<State>>>;
}
