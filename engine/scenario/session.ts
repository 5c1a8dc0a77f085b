import { setTimeout } from "node:timers/promises";
import type { Agent, AnyState } from "../agents/definitions.ts";
import { adapterOf, type ScenarioAgentFields } from "../agents/runtime.ts";
import { CallerLine } from "../host/caller-line.ts";
import type { NonTurnSound } from "../host/caller-sound.ts";
import type { HostOptions } from "../host/host.ts";
import type { Line } from "../host/line.ts";
import { type Model, Scope } from "../host/scope.ts";
import { resolveVoiceSettings, type Voice } from "../host/voice.ts";
import { refuseUnknownKeys } from "../input/unknown-keys.ts";
import type { TraceEvent } from "../trace/events.ts";
import type { FailureCode } from "../trace/failure.ts";
import { Trace, type TraceEventListener } from "../trace/trace.ts";
import { type Run, runFromEvents, type Utterance, utterancesOf } from "../trace/views.ts";
import { wallClock } from "../world/clock.ts";
import type { Random } from "../world/random.ts";
import { findKeyUnsupportedByAdapter } from "./capabilities.ts";

export interface SessionOptions<State> extends ScenarioAgentFields {
  /** For the agents that name none of their own. */
  model?: Model;
  state?: () => State;
  voice?: boolean | Partial<Voice>;
  /** Gets every event as it happens, the agents' speech among them. */
  onEvent?: TraceEventListener;
}

/** A conversation on the wall clock. */
export interface LiveSession<State> {
  readonly state: State;
  readonly events: readonly TraceEvent[];
  /** Resolves when the conversation is over and the stack has unwound, whoever ended it. */
  readonly done: Promise<Run<State>>;
  /** Says `text` now, whatever the agents are doing. Once they have settled, it gives what they have said since. */
  send(text: string): Promise<Utterance[]>;
  press(keys: string): Promise<Utterance[]>;
  /** With a voice: a backchannel or a noise, which is no turn. */
  makeSound(sound: NonTurnSound): Promise<Utterance[]>;
  settled(): Promise<void>;
  /** Passes the conversation to `agent` at once, cancelling whatever was going on. */
  switchTo(agent: Agent): void;
  hangUp(): Promise<Run<State>>;
  stop(): Promise<Run<State>>;
}

class WallClockScope extends Scope {
  readonly clock = wallClock();
  readonly trace = new Trace(() => this.clock.nowMs);
  readonly #line: () => Line;
  /** Aborted when no more work is worth waiting for. */
  readonly graceEnd = new AbortController();

  constructor(line: () => Line) {
    super();
    this.#line = line;
  }

  random(): Random {
    return Math.random;
  }

  abort(_code: FailureCode, message: string): Promise<never> {
    const agent = this.trace.events.findLast((event) => event.type === "transition")?.to ?? "";
    if (!this.#line().ended) this.trace.record({ type: "error", agent, message });
    this.#line().end("failure");
    // The work that was aborted never returns.
    this.graceEnd.abort();
    return new Promise(() => {});
  }

  override waitGracePeriod(limitMs: number): Promise<void> {
    return setTimeout(limitMs, undefined, { signal: this.graceEnd.signal }).catch(() => {});
  }
}

/** Runs the same agents as a scenario does, with the real clock, randomness and network. */
export function session<State = AnyState>(options: SessionOptions<State>): LiveSession<State> {
  const { agent } = options;
  if (agent?.kind !== "agent" && agent?.kind !== "adapter") {
    throw new TypeError("A session needs an agent: a value made by agent(), or by an adapter such as livekit().");
  }
  refuseUnknownKeys("A session", options, ["agent", "agents", "harness", "model", "state", "voice", "onEvent"]);
  if (Object(options.voice).faults)
    throw new TypeError("A session, at voice.faults: Only a scenario can inject faults.");
  const { key, problem } = findKeyUnsupportedByAdapter(options, options) ?? {};
  if (key) throw new TypeError(`A session, at ${key}: ${problem}`);
  return openSession(options);
}

/** What a scenario gives its run, and `offbook chat` gives its session. */
interface ScenarioSessionOptions extends Pick<HostOptions, "models" | "instructions"> {
  /** Called before the agents start. */
  prepareScope?(scope: Scope): void;
}

/** A session whose options have been checked. */
export function openSession<State>(options: SessionOptions<State> & ScenarioSessionOptions): LiveSession<State> {
  const { model, models, instructions, onEvent } = options;
  const scope = new WallClockScope(() => line);
  options.prepareScope?.(scope);
  const { trace } = scope;
  // Outside the agents' own work, so that a listener may act on the session, and cannot break it by throwing.
  if (onEvent) trace.subscribe((event) => queueMicrotask(() => onEvent(event)));
  let state = options.state?.() ?? ({} as State);
  const line: CallerLine = new CallerLine(adapterOf(options), {
    scope,
    onStateReplaced: (replacement) => {
      state = replacement as State;
    },
    state,
    model,
    models,
    instructions,
    voice: resolveVoiceSettings(options.voice),
  });
  const done = line.connection.run().then(() => {
    scope.graceEnd.abort();
    return runFromEvents(trace.events, state);
  });

  const exchange = async (act: () => unknown): Promise<Utterance[]> => {
    if (line.ended) {
      const error = line.ended === "failure" ? trace.events.findLast((event) => event.type === "error") : undefined;
      throw new Error(`The conversation has ended${error ? `: ${error.message}` : "."}`);
    }
    const start = trace.events.length;
    act();
    await line.settled();
    const since = utterancesOf(trace.events.slice(start)).filter(({ role }) => role === "assistant");
    return since.map((utterance) => ({ ...utterance, seq: start + utterance.seq }));
  };
  const end = (reason: "hang-up" | "stop"): Promise<Run<State>> => {
    line.end(reason === "hang-up" && line.isIdle ? "finished" : reason);
    return done;
  };
  return {
    get state() {
      return state;
    },
    events: trace.events,
    done,
    send: (text) => exchange(() => line.say(text)),
    press: (keys) => exchange(() => line.press(keys)),
    makeSound: (sound) => exchange(() => line.makeSound(sound)),
    settled: async () => line.settled(),
    switchTo(receiver) {
      if (!line.connection.switchTo) throw new TypeError("Only built-in agents can be switched from outside.");
      line.connection.switchTo(receiver);
    },
    hangUp: () => end("hang-up"),
    stop: () => end("stop"),
  };
}
