import type { AgentSet } from "../agents/conversation.ts";
import type { Agent, AnyState } from "../agents/definitions.ts";
import { checkReceiver } from "../agents/harness.ts";
import { Runtime } from "../agents/runtime.ts";
import { Line } from "../host/line.ts";
import type { Model, Responder } from "../host/model.ts";
import type { Scope } from "../host/scope.ts";
import { type Voice, voiceOf } from "../host/voice.ts";
import type { TraceEvent } from "../trace/events.ts";
import { type Listener, Trace } from "../trace/trace.ts";
import { type Run, readRun, type Utterance, utterancesOf } from "../trace/views.ts";
import { wallClock } from "../world/clock.ts";

export interface SessionOptions<State> extends AgentSet {
  /** For the agents that name none of their own. */
  model?: Model;
  state?: () => State;
  voice?: boolean | Partial<Voice>;
  /** Gets every event as it happens, the agents' speech among them. */
  onEvent?: Listener;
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
  settled(): Promise<void>;
  /** Passes the conversation to `agent` at once, cancelling whatever was going on. */
  switchTo(agent: Agent): void;
  hangUp(): Promise<Run<State>>;
  stop(): Promise<Run<State>>;
}

/** Runs the same agents as a scenario does, with the real clock, randomness and network. */
export function session<State = AnyState>(options: SessionOptions<State>): LiveSession<State> {
  const { agent: first, onEvent } = options;
  if (first?.kind !== "agent") throw new TypeError("A session needs an agent: a value made by agent().");
  const clock = wallClock();
  const trace = new Trace(() => clock.nowMs);
  // Outside the agents' own work, so that a listener may act on the session, and cannot break it by throwing.
  if (onEvent) trace.subscribe((event) => queueMicrotask(() => onEvent(event)));
  const state = options.state?.() ?? ({} as State);
  const responders = new Map<Model, Responder>();
  const scope: Scope = {
    clock,
    trace,
    trial: 1,
    random: () => Math.random,
    responder(model) {
      const responder = responders.get(model) ?? model.open(scope);
      responders.set(model, responder);
      return responder;
    },
    abort(_kind, message) {
      if (!line.ended) conversation.fail(conversation.top, message);
    },
  };
  const line: Line<Runtime> = new Line((host) => new Runtime(host, options), {
    scope,
    state,
    model: options.model,
    voice: voiceOf(options.voice),
  });
  const { conversation } = line.connection;
  const done = line.connection.run().then(() => readRun(trace.events, state));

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
    line.end(reason === "hang-up" && line.isSettled ? "finished" : reason);
    return done;
  };
  return {
    state,
    events: trace.events,
    done,
    send: (text) => exchange(() => line.say(text)),
    press: (keys) => exchange(() => line.press(keys)),
    settled: async () => line.settled(),
    switchTo: (agent) =>
      conversation.switchTo({ kind: "handoff", cause: "session.switchTo", to: checkReceiver(agent) }),
    hangUp: () => end("hang-up"),
    stop: () => end("stop"),
  };
}
